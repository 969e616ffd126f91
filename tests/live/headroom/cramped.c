#include "headroom/cramped.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

app cramped_start(int runtime, const char *const *environment) {
    app target =
        app_start((app_options){.name = "Cramped", .runtime = runtime, .environment = environment});
    app_number(&target, "rounds");
    return target;
}

static uid_t own_user(void) {
    return 3000000 + (uid_t)getpid();
}

app cramped_start_unprivileged(int runtime) {
    require_root("to run an app as another user");
    CHECK(chmod(scratch_path("tmp"), 01777) == 0 && chmod(scratch_path("target"), 0777) == 0 &&
          chmod(".", 0777) == 0);
    const char *root = scratch_path("dotnet");
    app target = app_start((app_options){.name = "Cramped",
                                         .alias = "Cramped",
                                         .runtime = runtime,
                                         .dotnet_root = exists(root) ? root : copy_runtime(runtime),
                                         .user = own_user()});
    app_number(&target, "rounds");
    return target;
}

void leave_threads(const app *target, int spare) {
    size_t threads = count_files(format("/proc/%s/task/*", target->pid)) + (size_t)spare;
    child *setter =
        child_start(WORDS("prlimit", "--pid", target->pid, format("--nproc=%zu:", threads)),
                    (child_options){.user = own_user()});
    CHECK(child_wait(setter) == 0);
}

void leave_descriptors(const app *target, int spare) {
    struct rlimit limit;
    CHECK(prlimit(target->process->pid, RLIMIT_NOFILE, NULL, &limit) == 0);
    limit.rlim_cur = count_files(format("/proc/%s/fd/*", target->pid)) + (rlim_t)spare;
    CHECK(prlimit(target->process->pid, RLIMIT_NOFILE, &limit, NULL) == 0);
}

double read_vital(const app *target, const char *name, const char *column) {
    const char *path = format("%s.%s.csv", name, target->pid);
    child *run = CLRWATCH("collect", "-p", target->pid, QUICKLY, "-o", path, "--counters",
                          format("clrwatch[rss,%s]", name));
    await_samples(run, path, RSS, 2);
    EXPECT_CLEAN_STOP(run);
    samples found = samples_in(path, "clrwatch", column);
    return found.count ? found.last : NAN;
}
