/* Threads that are at one place: the innermost method of the app's, or else of a library's. */
#pragma once

#include "analysis/stacks/summary.h"

typedef struct {
    size_t count;    /* 0 if there is none, and the rest is then unset */
    uint32_t thread; /* one of its largest group */
    uint32_t stack;  /* of that thread */
    bool is_of_pool;
    bool waits; /* for a lock, a task, a timer or I/O */
} crowd;

/* The largest of the thread pool's that has work. */
crowd crowd_of_pool(const stack_summary *stacks);
/* The one that has gained most since `earlier`, which may be NULL. Idle pool threads are none. */
crowd crowd_that_grew(const stack_summary *stacks, const stack_summary *earlier);
