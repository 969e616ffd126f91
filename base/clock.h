/* Time. Only the functions read a clock; pure code uses the types alone. */
#pragma once

#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* Rules compare `steady_ns`, which a change of the wall clock does not move; output shows
 * `unix_ms`. */
typedef struct {
    int64_t steady_ns;
    int64_t unix_ms;
} moment;

int64_t clock_steady_ns(void);
moment clock_now(void);
moment clock_moment_at(int64_t steady_ns);

/* For the cost of some work, which wall time overstates if the thread was preempted. */
int64_t clock_thread_cpu_ns(void);

/* Moves the steady clock forward. For loop_skip_time. */
void clock_skip(int64_t ns);

static inline int64_t seconds_to_ns(double seconds) {
    return (int64_t)(seconds * 1e9 + 0.5);
}

static inline double ns_to_seconds(int64_t ns) {
    return (double)ns / 1e9;
}

/* Rounded up, and never negative: a timer's delay. */
static inline uint64_t ns_to_delay_ms(int64_t ns) {
    return ns > 0 ? (uint64_t)((ns + NS_PER_MS - 1) / NS_PER_MS) : 0;
}

/* The delay before the next retry: `first` after a `last` of 0, then doubling up to `longest`. */
static inline uint64_t backoff_next(uint64_t last, uint64_t first, uint64_t longest) {
    return !last ? first : last * 2 < longest ? last * 2 : longest;
}
