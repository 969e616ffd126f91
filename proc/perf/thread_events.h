/* One perf event on every thread of a process, and on those that it starts later. */
#pragma once

#include "proc/perf/rings.h"

/* Starts zeroed. */
typedef struct {
    int *items;
    size_t count, capacity;
    bool omits_kernel; /* what the threads do there, which only a privileged user may sample */
} thread_events;

/* Replaces those that are open. Children of the process are sampled too. */
bool thread_events_open(thread_events *events, const perf_rings *rings, const process *target,
                        struct perf_event_attr event, error *err);
void thread_events_close(thread_events *events);
