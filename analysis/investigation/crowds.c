#include "analysis/investigation/crowds.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    /* A wait shows within so many of the innermost frames. */
    WAIT_DEPTH = 3
};

static bool has_frame(const stack_summary *stacks, uint32_t stack, size_t innermost,
                      const char *part) {
    for (size_t i = 0; i < stacks_depth(stacks, stack) && i < innermost; i++)
        if (strstr(stacks_frame_at(stacks, stack, i).name, part))
            return true;
    return false;
}

static bool is_waiting(const stack_summary *stacks, const stack_thread *thread) {
    static const char *const words[] = {"Wait",     "Sleep",           "Thread.Join", "Monitor.",
                                        "Interop.", "IL_STUB_PInvoke", "SocketPal."};
    bool waits = thread->awaited_lock != STACKS_NONE;
    for (size_t i = 0; i < ARRAY_LEN(words) && !waits; i++)
        waits = has_frame(stacks, thread->stack, WAIT_DEPTH, words[i]);
    /* Before .NET 9, a wait for a lock has no frame, and the sampler cannot see the lock. */
    return waits || (!stacks->has_objects && !thread->has_moved);
}

static crowd describe(const stack_summary *stacks, const thread_set *group) {
    const stack_thread *thread = &stacks->threads.items[group->items[0]];
    return (crowd){group->count, group->items[0], thread->stack,
                   has_frame(stacks, thread->stack, SIZE_MAX, ".WorkerThreadStart"),
                   is_waiting(stacks, thread)};
}

/* NULL for a thread that has no managed frames, or that idles in the pool. */
static const char *place_of(const stack_summary *stacks, crowd group) {
    size_t place = stacks_find_apps_frame(stacks, group.stack);
    size_t depth = stacks_depth(stacks, group.stack);
    if (place == STACKS_NONE && group.is_of_pool &&
        !has_frame(stacks, group.stack, SIZE_MAX, "ThreadPoolWorkQueue.Dispatch"))
        return NULL;
    for (size_t i = 0; i < depth && place == STACKS_NONE; i++)
        if (i + 1 == depth ||
            !text_starts_with(stacks_frame_at(stacks, group.stack, i).name, "System.Threading."))
            place = i;
    return depth ? stacks_frame_at(stacks, group.stack, place).name : NULL;
}

typedef struct {
    interned places;
    crowd *items; /* by number there */
    size_t capacity;
} crowd_table;

/* Groups come largest first, among those of one place. */
static crowd_table list_crowds(const stack_summary *stacks, bool only_pool) {
    crowd_table table = {0};
    for (size_t i = 0; stacks && i < stacks->groups.count; i++) {
        crowd group = describe(stacks, &stacks->groups.items[i]);
        const char *place = place_of(stacks, group);
        if (!place || (only_pool && !group.is_of_pool))
            continue;
        uint32_t number = interned_add(&table.places, span_of_text(place));
        table.items = array_reserve(table.items, &table.capacity, (size_t)number + 1, sizeof group);
        if (table.items[number].count)
            table.items[number].count += group.count;
        else
            table.items[number] = group;
    }
    return table;
}

static crowd find_most_gained(const stack_summary *stacks, const stack_summary *earlier,
                              bool only_pool) {
    crowd_table now = list_crowds(stacks, only_pool);
    crowd_table then = list_crowds(earlier, only_pool);
    crowd best = {0};
    size_t most = 0;
    for (uint32_t i = 0; now.items && i < now.places.count; i++) {
        uint32_t twin = interned_find(&then.places, interned_get(&now.places, i));
        size_t before = twin == NOT_INTERNED || !then.items ? 0 : then.items[twin].count;
        if (now.items[i].count > before + most) {
            most = now.items[i].count - before;
            best = now.items[i];
        }
    }
    interned_free(&now.places);
    interned_free(&then.places);
    free(now.items);
    free(then.items);
    return best;
}

crowd crowd_of_pool(const stack_summary *stacks) {
    return find_most_gained(stacks, NULL, true);
}

crowd crowd_that_grew(const stack_summary *stacks, const stack_summary *earlier) {
    return find_most_gained(stacks, earlier, false);
}
