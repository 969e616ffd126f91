#include "capture/dump_refusal.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define ATTACH_FAILURE "ptrace(ATTACH, "
#define STATUS_FAILURE "/status) FAILED No such file"

enum {
    GIVES_REASON_FROM_MAJOR = 7,
    SKIPS_GONE_THREADS_FROM_MAJOR = 9,
    /* The threads are stopped before any other work, so that failure comes at once. */
    AT_ONCE_MS = 500,
};

/* The main thread comes first, so a failure there means that none can be traced. A thread that has
 * ended gives "No such process", and one that is still ending "Operation not permitted". */
static bool failed_on_a_later_thread(const target *watched, const char *cause) {
    pid_t main_thread =
        watched->runtime.pid ? (pid_t)watched->runtime.pid : watched->process.inner_pid;
    for (char *at = strstr(cause, ATTACH_FAILURE); at; at = strstr(at, ATTACH_FAILURE)) {
        long thread = strtol(at + strlen(ATTACH_FAILURE), &at, 10);
        bool was_skipped = watched->runtime.major >= SKIPS_GONE_THREADS_FROM_MAJOR &&
                           text_starts_with(at, ") FAILED No such process");
        if (!was_skipped)
            return thread != main_thread;
    }
    return false;
}

bool dump_refusal_may_pass(const target *watched, const char *cause, double pause_ms) {
    if (watched->runtime.major < GIVES_REASON_FROM_MAJOR)
        return pause_ms < AT_ONCE_MS;
    return failed_on_a_later_thread(watched, cause) || strstr(cause, STATUS_FAILURE);
}
