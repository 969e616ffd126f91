#include "memory/clr/threads.h"

#include "base/memory.h"
#include "base/sorted.h"

#include <stdlib.h>

typedef struct {
    uint64_t key;
    const image_thread *state;
} keyed_state;

static clr_thread read_thread(clr_runtime *clr, uint64_t address) {
    image *space = clr->space;
    const clr_layout *layout = &clr->layout;
    uint64_t locals =
        layout->thread_locals ? image_u64(space, address + layout->thread_locals) : address;
    clr_thread thread = {.address = address,
                         .os_id = (int)(image_u32(space, address + layout->os_id) & INT32_MAX),
                         .stack_high = image_u64(space, address + layout->stack_base),
                         .stack_low = image_u64(space, address + layout->stack_base + 8),
                         .last_thrown =
                             image_u64(space, image_u64(space, address + layout->last_thrown))};
    if (locals) {
        thread.next_object = image_u64(space, locals + layout->allocation_context);
        thread.limit = image_u64(space, locals + layout->allocation_context + 8);
    }
    return thread;
}

/* A dump from outside a container has other ids than the runtime, so the stack is tried first. The
 * id serves for a thread that is on its stack for signals. */
static void match_states(const image_facts *facts, clr_thread_list *threads, bool by_stack) {
    keyed_state *states = must_realloc(NULL, facts->thread_count + 1, sizeof *states);
    for (size_t i = 0; i < facts->thread_count; i++)
        states[i] = (keyed_state){by_stack ? facts->threads[i].sp : (uint64_t)facts->threads[i].id,
                                  &facts->threads[i]};
    sorted_sort(states, facts->thread_count, sizeof *states);
    for (size_t i = 0; i < threads->count; i++) {
        clr_thread *thread = &threads->items[i];
        uint64_t id = (uint64_t)thread->os_id;
        size_t below = sorted_count_up_to(states, facts->thread_count, sizeof *states,
                                          by_stack ? thread->stack_high : id);
        if (id && !thread->state && below &&
            states[below - 1].key >= (by_stack ? thread->stack_low : id))
            thread->state = states[below - 1].state;
    }
    free(states);
}

clr_thread_list clr_threads(clr_runtime *clr) {
    const clr_layout *layout = &clr->layout;
    clr_thread_list threads = {0};
    bool is_readable = false;
    uint64_t link = image_u64(clr->space, clr->thread_store + layout->first_thread);
    for (cycle_guard guard = {0};
         link && threads.count < CLR_MAX_THREADS && cycle_guard_passes(&guard, link);) {
        uint64_t address = layout->links_threads ? link : link - layout->next_thread;
        *(clr_thread *)ARRAY_PUSH(&threads) = read_thread(clr, address);
        is_readable = image_read(clr->space, address + layout->next_thread, &link, sizeof link);
    }
    threads.is_whole = is_readable && !link;
    match_states(image_get_facts(clr->space), &threads, true);
    match_states(image_get_facts(clr->space), &threads, false);
    return threads;
}
