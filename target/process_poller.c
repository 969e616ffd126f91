#include "target/process_poller.h"

#include "base/memory.h"
#include "target/process_cache.h"

#include <stdlib.h>

#define ROUND_MS 1000

struct process_poller {
    uv_loop_t *loop;
    const char *name;
    process_poller_callback on_round;
    void *context;
    timer *next; /* NULL once it is freed */
    pid_list to_forget;
    bool is_looking;
    /* While it looks, these are the pool's. */
    process_cache known;
    dotnet_process_list found;
};

static void release(process_poller *search) {
    process_cache_free(&search->known);
    free(search->to_forget.items);
    free(search);
}

static void look(void *context) {
    process_poller *search = context;
    search->found = process_cache_poll(&search->known, search->name);
}

static void on_looked(void *context) {
    process_poller *search = context;
    if (search->next)
        search->on_round(search->context, &search->found);
    discover_free(&search->found);
    search->is_looking = false;
    if (search->next)
        timer_start(search->next, ROUND_MS);
    else
        release(search);
}

static void on_due(void *context) {
    process_poller *search = context;
    while (search->to_forget.count)
        process_cache_forget(&search->known, search->to_forget.items[--search->to_forget.count]);
    search->is_looking = true;
    loop_offload(search->loop, look, on_looked, search);
}

process_poller *process_poller_start(uv_loop_t *loop, const char *name,
                                     process_poller_callback on_round, void *context) {
    process_poller *search = must_alloc(sizeof *search);
    *search =
        (process_poller){.loop = loop, .name = name, .on_round = on_round, .context = context};
    search->next = timer_new(loop, on_due, search);
    timer_start(search->next, 0);
    return search;
}

void process_poller_forget(process_poller *search, pid_t pid) {
    *(pid_t *)ARRAY_PUSH(&search->to_forget) = pid;
}

void process_poller_free(process_poller *search) {
    if (!search)
        return;
    timer_free(search->next);
    search->next = NULL;
    if (!search->is_looking)
        release(search);
}
