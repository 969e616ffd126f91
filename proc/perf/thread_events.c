#include "proc/perf/thread_events.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_TRIES = 3
};

/* The kernel lists threads from the oldest to the newest. */
static bool has_new_thread(const process *target, const pid_list *known) {
    pid_list now = process_list_threads(target);
    bool is_known = !now.count;
    for (size_t i = 0; i < known->count && !is_known; i++)
        is_known = known->items[i] == now.items[now.count - 1];
    free(now.items);
    return !is_known;
}

static bool open_on_thread(thread_events *events, const perf_rings *rings,
                           struct perf_event_attr event, pid_t thread) {
    for (size_t ring = 0; ring < perf_rings_count(rings); ring++) {
        event.exclude_kernel = events->omits_kernel;
        int fd = perf_rings_attach(rings, ring, &event, thread);
        if (fd < 0 && errno == EACCES && !events->omits_kernel) {
            event.exclude_kernel = events->omits_kernel = true;
            fd = perf_rings_attach(rings, ring, &event, thread);
        }
        if (fd < 0)
            return errno == ESRCH;
        *(int *)ARRAY_PUSH(events) = fd;
    }
    return true;
}

static void allow_descriptors(size_t more) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || more < limit.rlim_cur / 2)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* A thread that starts meanwhile may or may not have inherited the event, so all is opened again.
 */
bool thread_events_open(thread_events *events, const perf_rings *rings, const process *target,
                        struct perf_event_attr event, error *err) {
    bool ok = true;
    bool is_whole = false;
    event.inherit = 1;
    for (int tries = 0; ok && !is_whole && tries < MOST_TRIES; tries++) {
        thread_events_close(events);
        pid_list threads = process_list_threads(target);
        allow_descriptors(threads.count * perf_rings_count(rings));
        for (size_t i = 0; ok && i < threads.count; i++)
            ok = open_on_thread(events, rings, event, threads.items[i]) ||
                 perf_explain_refusal(target, err);
        is_whole = !has_new_thread(target, &threads);
        free(threads.items);
    }
    return ok;
}

void thread_events_close(thread_events *events) {
    for (size_t i = 0; i < events->count; i++)
        close(events->items[i]);
    free(events->items);
    *events = (thread_events){.omits_kernel = events->omits_kernel};
}
