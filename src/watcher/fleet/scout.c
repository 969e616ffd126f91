#include "watcher/fleet/scout.h"

#include "base/memory.h"
#include "ipc/census.h"

#include <stdlib.h>

#define ROUND_MS 1000

struct scout {
    uv_loop_t *loop;
    const char *name;
    scout_callback on_round;
    void *context;
    timer *next; /* NULL once it is freed */
    pid_list to_forget;
    bool is_looking;
    /* While it looks, these are the pool's. */
    census known;
    dotnet_process_list found;
};

static void release(scout *search) {
    census_free(&search->known);
    free(search->to_forget.items);
    free(search);
}

static void look(void *context) {
    scout *search = context;
    search->found = census_take(&search->known, search->name);
}

static void on_looked(void *context) {
    scout *search = context;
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
    scout *search = context;
    while (search->to_forget.count)
        census_forget(&search->known, search->to_forget.items[--search->to_forget.count]);
    search->is_looking = true;
    loop_offload(search->loop, look, on_looked, search);
}

scout *scout_start(uv_loop_t *loop, const char *name, scout_callback on_round, void *context) {
    scout *search = must_alloc(sizeof *search);
    *search = (scout){.loop = loop, .name = name, .on_round = on_round, .context = context};
    search->next = timer_new(loop, on_due, search);
    timer_start(search->next, 0);
    return search;
}

void scout_forget(scout *search, pid_t pid) {
    *(pid_t *)ARRAY_PUSH(&search->to_forget) = pid;
}

void scout_free(scout *search) {
    if (!search)
        return;
    timer_free(search->next);
    search->next = NULL;
    if (!search->is_looking)
        release(search);
}
