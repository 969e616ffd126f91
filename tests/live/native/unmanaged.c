#include "native/unmanaged.h"

#include <unistd.h>

app unmanaged_start(int runtime) {
    return app_start((app_options){.name = "Unmanaged", .runtime = runtime});
}

// Those beyond the rings' own, one for each CPU, are on the target's threads.
static bool has_perf_events(const child *run) {
    const char *list = run_tool(WORDS("sh", "-c", format("ls -l /proc/%d/fd; true", run->pid)));
    return count_of(list, "perf_event") > (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

child *await_sampling(child *run) {
    WAIT_FOR(run, said(run, "now watching") ||
                      (contains(run->command, "native-cpu") && has_perf_events(run)));
    return run;
}

weights finish_profile(child *run) {
    child_signal(run, SIGINT);
    return weigh_folded(child_stdout(EXPECT_EXIT(run, DONE)));
}
