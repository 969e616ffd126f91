/* From no room to plenty, no command may kill or hang a target that survives when left alone. */
#include "headroom/cramped.h"

#define BRIEFLY "--duration", "1.5", QUICKLY

static const char *const *const commands[] = {
    WORDS("collect", BRIEFLY, "-o", "-"),
    WORDS("monitor", BRIEFLY),
    WORDS("watch", BRIEFLY, "--dump-when", "memory > 99.9%", "--dump-when", "rss > 1MB", MINI),
    WORDS("report", BRIEFLY),
    WORDS("serve", BRIEFLY, "--listen", "127.0.0.1:0"),
    WORDS("trace", "--duration", "0.5"),
    WORDS("heap", BY_RUNTIME),
    WORDS("heap"),
    WORDS("dump", "--type", "mini"),
};

enum {
    COMMAND_COUNT = sizeof commands / sizeof commands[0]
};

typedef app (*squeeze)(int runtime, int spare);

static app short_of_descriptors(int runtime, int spare) {
    app target = cramped_start(runtime, NULL);
    leave_descriptors(&target, spare);
    return target;
}

static app short_of_threads(int runtime, int spare) {
    app target = cramped_start_unprivileged(runtime);
    leave_threads(&target, spare);
    return target;
}

// The GC's own tables and the app's start take the first 4 to 7 MiB of that spare. With a small
// gen 0, the app may run out of memory by itself on the way there.
static app short_of_heap(int runtime, int spare_kib) {
    app target = cramped_start(runtime, WORDS(LIMIT_100_MIB, GEN0_20_MIB));
    app_do(&target, format("hold %d", 102400 - spare_kib));
    return target;
}

static void check_survives(const app *target) {
    double rounds = app_number(target, "rounds");
    WAIT_FOR(target->process, app_number(target, "rounds") > rounds);
    app_exit(target);
}

// `spares` ends with plenty, and then -1. Each command gets a target of its own.
static void sweep(squeeze start, int runtime, const int *spares, size_t command_count) {
    for (const int *spare = spares; *spare >= 0; spare++) {
        app alone = start(runtime, *spare);
        check_survives(&alone);
        for (size_t i = 0; i < command_count; i++) {
            app target = start(runtime, *spare);
            child *run = clrwatch_start(concat_words(commands[i], WORDS("-p", target.pid)),
                                        (child_options){0});
            int code = child_wait(run);
            bool held_back = contains(child_stderr(run), "has no room for") ||
                             contains(child_stdout(run), "has no room for");
            CHECK(code == DONE || (code == NO_CAPTURE && held_back));
            CHECK(spare[1] >= 0 || !held_back);
            // A dump takes nothing from the GC.
            CHECK(spare > spares || held_back ||
                  (start == short_of_heap && i == COMMAND_COUNT - 1));
            check_survives(&target);
        }
        children_forget();
    }
}

#define SPARES(...) ((const int[]){__VA_ARGS__, -1})

LIVE_TEST(headroom, collect_spares_a_target_that_is_short_of_descriptors) {
    sweep(short_of_descriptors, 10, SPARES(0, 5, 22, 64), 1);
}

LIVE_TEST(headroom, collect_spares_a_target_that_is_short_of_threads) {
    sweep(short_of_threads, 10, SPARES(1, 9, 32), 1);
}

LIVE_TEST(headroom, collect_spares_a_target_near_its_gcs_limit) {
    sweep(short_of_heap, 10, SPARES(5000, 40000), 1);
}

static void check_descriptors(int runtime) {
    sweep(short_of_descriptors, runtime, SPARES(0, 3, 4, 8, 12, 20, 21, 40, 64), COMMAND_COUNT);
}

static void check_threads(int runtime) {
    sweep(short_of_threads, runtime, SPARES(0, 1, 2, 4, 8, 9, 12, 32), COMMAND_COUNT);
}

static void check_heap(int runtime) {
    int least = runtime < 7 ? 8000 : 5000;
    sweep(
        short_of_heap, runtime,
        SPARES(least, least + 2000, least + 4000, least + 6000, least + 8000, least + 12000, 40000),
        COMMAND_COUNT);
}

ON(full_headroom, descriptors, 8)
ON(full_headroom, descriptors, 10)
ON(full_headroom, threads, 8)
ON(full_headroom, threads, 10)
ON(full_headroom, heap, 6)
ON(full_headroom, heap, 8)
ON(full_headroom, heap, 10)

LIVE_TEST(headroom, sessions_go_with_the_room_and_the_kernels_vitals_stay) {
    app target = cramped_start(10, NULL);
    leave_descriptors(&target, 60);
    child *run = CLRWATCH("collect", "-p", target.pid, QUICKLY, "-o", "out.csv", BY_RUNTIME);
    await_samples(run, "out.csv", HEAP, 2);
    size_t open_files = count_files(format("/proc/%s/fd/*", target.pid));
    leave_descriptors(&target, 5);
    WAIT_FOR(run, said(run, "no room for counters.*the runtime is left alone"));
    WAIT_FOR(run, count_files(format("/proc/%s/fd/*", target.pid)) <= open_files - 3);
    await_samples(run, "out.csv", RSS, 3);
    EXPECT_CLEAN_STOP(run);
    check_survives(&target);
}

LIVE_TEST(headroom, a_burst_of_descriptors_does_not_wait_for_the_next_reading_of_the_limits) {
    app target = cramped_start(10, NULL);
    leave_descriptors(&target, 900);
    child *run = CLRWATCH("collect", "-p", target.pid, QUICKLY, "-o", "out.csv", BY_RUNTIME);
    await_samples(run, "out.csv", HEAP, 2);
    app_do(&target, "files 700");
    size_t ticks = samples_in("out.csv", RSS).count;
    leave_descriptors(&target, 5);
    WAIT_FOR(run, said(run, "no room for counters"));
    // With so much room at the start, the next reading was due after more than 150 ticks.
    CHECK(samples_in("out.csv", RSS).count < ticks + 100);
    EXPECT_CLEAN_STOP(run);
    check_survives(&target);
}

LIVE_TEST(headroom, counters_start_once_there_is_room) {
    app target = cramped_start(10, NULL);
    leave_descriptors(&target, 60);
    app_do(&target, "files 59");
    child *run = CLRWATCH("collect", "-p", target.pid, QUICKLY, "-o", "out.csv", BY_RUNTIME);
    await_samples(run, "out.csv", RSS, 2);
    CHECK(said(run, "no room for counters.*limit on open files"));
    CHECK(samples_in("out.csv", HEAP).count == 0);
    app_do(&target, "close");
    await_samples(run, "out.csv", HEAP, 2);
    CHECK(said(run, "has room for Meters again"));
    EXPECT_CLEAN_STOP(run);
    check_survives(&target);
}

LIVE_TEST(headroom, no_safety_checks_tries_anyway) {
    app target = short_of_descriptors(10, 16);
    EXPECT_EXIT_SAYING(CLRWATCH("heap", "-p", target.pid, BY_RUNTIME), NO_CAPTURE,
                       "no room for a snapshot");
    EXPECT_EXIT_SAYING(CLRWATCH("heap", "-p", target.pid, "--no-safety-checks"), DONE,
                       "forces a gen 2 GC");
}

LIVE_TEST(headroom, no_other_way_in_connects_to_a_target_that_has_no_descriptor_left) {
    app target = short_of_descriptors(10, 0);
    const char *socket = first_file(scratch_path(format("tmp/dotnet-diagnostic-%s-*", target.pid)));
    EXPECT_EXIT_SAYING(CLRWATCH("heap", "--diagnostic-port", format("%s,connect", socket)),
                       NO_CAPTURE, "no room for a connection");
    EXPECT_EXIT_SAYING(CLRWATCH("perfmap", "-p", target.pid), NO_CAPTURE, "no room");
    check_survives(&target);
}
