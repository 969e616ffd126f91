/* --profile native-alloc. Only the suites named full_* rely on probes, which few kernels allow. */
#include "native/unmanaged.h"
#include "proc/fields.h"

#include <math.h>

#define BY_FAULTS "--source", "memory"

static double anonymous_bytes(const app *target) {
    return 1024 * fields_number(read_file(format("/proc/%s/status", target->pid)), "RssAnon:");
}

// Churn would blur the growth, so that is measured in a first run without any.
static child *check_leak(int runtime, const char *kind, const char *method, const char *churn,
                         const char *source) {
    app target = unmanaged_start(runtime);
    const char *leak = format("leak %s 20", kind);
    app_do(&target, format("leak %s 3", kind));
    double before = anonymous_bytes(&target);
    app_do(&target, leak);
    double growth = anonymous_bytes(&target) - before;
    app_do(&target, format("churn %s", churn));
    child *run =
        await_sampling(CLRWATCH(UNTIL_STOPPED(target, "native-alloc"), "--source", source));
    app_do(&target, leak);
    weights found = finish_profile(run);
    double share = frame_named(found, format("Unmanaged.Leaks.%s", method)).total / found.sum;
    CHECK_MSG(share >= 0.8 && fabs(found.sum / growth - 1) <= 0.2,
              "a share of %.2f in %.0f bytes, where %.0f grew", share, found.sum, growth);
    return run;
}

LIVE_TEST(native_leaks, by_page_faults_beside_churn) {
    child *run = check_leak(10, "hglobal", "LeakHGlobal", "big", "memory");
    CHECK(said(run, "Found by sampling page faults"));
}

LIVE_TEST(full_native_leaks, in_zlib_by_page_faults) {
    check_leak(8, "zlib", "LeakZlib", "big", "memory");
}

LIVE_TEST(full_native_leaks, in_sqlite_with_the_runtimes_names) {
    check_leak(6, "sqlite", "LeakSqlite", "small", "auto");
}

LIVE_TEST(full_native_leaks, in_sqlite_where_probes_would_cost_too_much) {
    CHECK(said(check_leak(9, "sqlite", "LeakSqlite", "small", "auto"), "times a second"));
}

LIVE_TEST(full_native_leaks, by_mmap_which_probes_do_not_see) {
    check_leak(11, "mmap", "LeakMmap", "big", "auto");
}

LIVE_TEST(full_native_leaks, in_zlib_by_probes) {
    CHECK(said(check_leak(10, "zlib", "LeakZlib", "big", "auto"), "Probes on malloc found"));
}

LIVE_TEST(full_native_leaks, beside_churn_of_its_own_size_by_probes) {
    CHECK(said(check_leak(8, "hglobal", "LeakHGlobal", "twin", "auto"), "Probes on malloc found"));
}

LIVE_TEST(native_leaks, the_gc_heap_is_left_out_and_an_exit_leaves_nothing_to_tell) {
    app shop = app_start((app_options){.runtime = 10});
    child *run = await_sampling(CLRWATCH(UNTIL_STOPPED(shop, "native-alloc"), BY_FAULTS));
    app_do(&shop, "hold 100");
    CHECK(finish_profile(run).sum < 20e6);
    run = await_sampling(CLRWATCH(UNTIL_STOPPED(shop, "native-alloc"), BY_FAULTS));
    app_exit(&shop);
    EXPECT_EXIT_SAYING(run, NO_CAPTURE, "no telling which memory");
}

// The kernel puts a breakpoint into a private copy of the page.
static bool is_probed(const app *target) {
    const char *script =
        "import ctypes, sys\n"
        "def base(pid):\n"
        "    return next(int(line.split('-')[0], 16) for line in\n"
        "                open(f'/proc/{pid}/maps') if '/libc.so' in line)\n"
        "own = ctypes.cast(ctypes.CDLL('libc.so.6').malloc, ctypes.c_void_p).value\n"
        "memory = open(f'/proc/{sys.argv[1]}/mem', 'rb', 0)\n"
        "memory.seek(own - base('self') + base(sys.argv[1]))\n"
        "print(memory.read(1) != ctypes.string_at(own, 1))";
    return contains(run_tool(WORDS("python3", "-c", script, target->pid)), "True");
}

LIVE_TEST(full_native_leaks, no_probe_outlasts_a_kill_a_suspension_or_a_burst) {
    app target = unmanaged_start(10);
    const int signals[] = {SIGKILL, SIGTSTP, 0};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        child *run = await_sampling(CLRWATCH(UNTIL_STOPPED(target, "native-alloc")));
        CHECK(is_probed(&target));
        app_do(&target, "leak hglobal 1");
        if (signals[i])
            child_signal(run, signals[i]);
        else
            app_do(&target, "churn small");
        WAIT_UNTIL(!is_probed(&target));
        app_do(&target, "leak hglobal 1");
        if (signals[i] != SIGKILL)
            child_signal(run, SIGKILL);
        child_wait(run);
    }
}
