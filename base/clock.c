#include "base/clock.h"

#include <time.h>

static _Atomic int64_t skipped_ns;

static int64_t read_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_steady_ns(void) {
    return read_ns(CLOCK_MONOTONIC) + skipped_ns;
}

int64_t clock_thread_cpu_ns(void) {
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

void clock_skip(int64_t ns) {
    skipped_ns += ns;
}

moment clock_now(void) {
    return clock_moment_at(clock_steady_ns());
}

moment clock_moment_at(int64_t steady_ns) {
    int64_t offset = read_ns(CLOCK_REALTIME) - clock_steady_ns();
    return (moment){.steady_ns = steady_ns, .unix_ms = (steady_ns + offset) / NS_PER_MS};
}
