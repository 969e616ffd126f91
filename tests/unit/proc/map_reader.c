#include "proc/map_reader.h"

#include "proc/process_limits.h"
#include "support/expect.h"
#include "watcher/smaps_sampler.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static process start_child(void) {
    pid_t pid = fork();
    if (pid == 0) {
        alarm(60);
        pause();
        _exit(0);
    }
    process child;
    error failure;
    cr_assert(pid > 0 && process_open(&child, pid, &failure));
    return child;
}

static void end_child(process *child) {
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    process_close(child);
}

static map_outcome take(const process *child, bool is_cancelled, memory_map *map) {
    atomic_bool cancelled = is_cancelled;
    return map_read(child, &(gc_layout){0}, &cancelled, map);
}

Test(map_reader, gives_the_parts_and_soft_limits_of_a_process) {
    process child = start_child();
    memory_map map;
    cr_expect(prlimit(child.pid, RLIMIT_NOFILE, &(struct rlimit){77, 99}, NULL) == 0);
    cr_expect(take(&child, false, &map) == MAP_TAKEN);
    cr_expect(!map.found_gc_heap && map.bytes[MAP_NATIVE] > 0 && map.bytes[MAP_STACKS] > 0);
    cr_expect(map.limits.fds == 77);
    cr_expect(map.limits.physical_memory > 1e8 && isfinite(map.limits.threads));
    end_child(&child);
}

Test(map_reader, gives_nothing_once_cancelled_or_of_a_process_that_has_ended) {
    process child = start_child();
    memory_map map;
    cr_expect(take(&child, true, &map) == MAP_MISSED);
    siginfo_t ending;
    kill(child.pid, SIGKILL);
    waitid(P_PID, (id_t)child.pid, &ending, WEXITED | WNOWAIT);
    cr_expect(take(&child, false, &map) == MAP_MISSED);
    waitpid(child.pid, NULL, 0);
    cr_expect(take(&child, false, &map) == MAP_MISSED);
    process_close(&child);
}

Test(map_reader, says_why_another_users_process_cannot_be_read) {
    enum {
        NOBODY = 65534
    };
    if (geteuid() != 0)
        cr_skip_test("needs root, to become another user");
    process child = start_child();
    memory_map map;
    cr_assert(seteuid(NOBODY) == 0);
    map_outcome outcome = take(&child, false, &map);
    int cause = errno;
    cr_assert(seteuid(0) == 0);
    cr_expect(outcome == MAP_UNREADABLE && cause == EACCES);
    end_child(&child);
}

Test(map_reader, a_limit_is_a_number_or_infinite_or_unknown) {
    const char text[] = "Max open files            1024                 4096       files\n"
                        "Max address space         unlimited            unlimited  bytes\n";
    cr_expect(limits_parse_soft(text, "Max open files") == 1024);
    cr_expect(isinf(limits_parse_soft(text, "Max address space")));
    cr_expect(isnan(limits_parse_soft(text, "Max processes")));
}

Test(map_reader, maps_grow_rarer_with_time_and_with_their_cost) {
    cr_expect(smaps_sampler_gap_ns(MAPS_OFTEN, 0, NS_PER_MS) == 2 * NS_PER_S);
    cr_expect(smaps_sampler_gap_ns(MAPS_OFTEN, 80 * NS_PER_S, NS_PER_MS) == 10 * NS_PER_S);
    cr_expect(smaps_sampler_gap_ns(MAPS_OFTEN, 3600 * NS_PER_S, NS_PER_MS) == 60 * NS_PER_S);
    cr_expect(smaps_sampler_gap_ns(MAPS_CHEAPLY, 0, 4 * NS_PER_MS) >= 10 * NS_PER_S);
    cr_expect(smaps_sampler_gap_ns(MAPS_CHEAPLY, 3600 * NS_PER_S, NS_PER_MS) == 60 * NS_PER_S);
    cr_expect(smaps_sampler_gap_ns(MAPS_RARELY, 0, NS_PER_MS) == 60 * NS_PER_S);
    cr_expect(smaps_sampler_gap_ns(MAPS_OFTEN, 0, NS_PER_S) == 300 * NS_PER_S);
}
