/* How often the heap's sizes may be read. */
#include "base/clock.h"
#include "support/live.h"
#include "watcher/heap_sampler.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PREEMPTED_MS = 60000
};

static bool is_next_read_preempted;

// Stands in for the C library's, to skip the clock in the middle of a read, as losing the CPU does.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t pid, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count,
                         unsigned long flags) {
    if (is_next_read_preempted) {
        is_next_read_preempted = false;
        clock_skip(PREEMPTED_MS * NS_PER_MS);
    }
    return syscall(SYS_process_vm_readv, pid, ours, our_count, theirs, their_count, flags);
}

LIVE_TEST(pace, time_off_the_cpu_does_not_put_the_next_read_off) {
    app churn = app_start((app_options){.name = "Churn"});
    target watched = {.visible = true};
    CHECK(process_open(&watched.process, churn.process->pid, &(error){0}));
    heap_sampler *sampler = heap_sampler_new(&watched);
    CHECK(heap_sampler_get_state(sampler) == HEAP_SAMPLER_READY);
    double values[VITAL_COUNT];
    is_next_read_preempted = true;
    CHECK(heap_sampler_read(sampler, HEAP_SIZE_VITALS, values) && !is_next_read_preempted);
    uint64_t delay_ms = heap_sampler_pace(sampler, 0);
    CHECK(delay_ms > 0 && delay_ms < PREEMPTED_MS);
    CHECK(heap_sampler_is_rested(sampler));
    heap_sampler_free(sampler);
    process_close(&watched.process);
}
