/* Each kind of leak, and what only looks like one, on real runtimes. */
#include "support/live.h"

#include <fcntl.h>
#include <sys/file.h>

typedef struct {
    const char *verdict;
    const char *const *habits;
} scenario;

typedef struct {
    int runtime;
    bool server_gc;
} setting;

static child *start_report(const scenario *run, setting on, const char *duration) {
    const char *dotnet = dependency(format("runtimes/%d/dotnet", on.runtime));
    return clrwatch_start(
        concat_words(WORDS("report", "--format", "json", "--duration", duration, "--", dotnet,
                           dependency("apps/Leaky/Leaky.dll")),
                     run->habits),
        (child_options){.environment = WORDS(format("DOTNET_gcServer=%d", on.server_gc))});
}

static void check_verdict(child *reporter, const scenario *run) {
    json_t *report = json_parse(child_stdout(EXPECT_EXIT(reporter, DONE)));
    CHECK_MSG(equal(text_member(report, "verdict"), run->verdict), "'%s' should be %s: %s",
              join_words(run->habits), run->verdict, child_stdout(reporter));
}

/* The apps of one matrix mostly sleep. Those of several would starve each other, and a spike that
 * takes ten seconds to rise is none. The lock goes with the test's process. */
static void wait_for_turn(void) {
    int app_file = open(dependency("apps/Leaky"), O_RDONLY | O_CLOEXEC);
    CHECK(app_file >= 0 && flock(app_file, LOCK_EX) == 0);
}

static void check_matrix(setting on) {
    wait_for_turn();
    const scenario runs[] = {
        {"managed-leak", WORDS("cache:25")},       {"native-leak", WORDS("malloc:3")},
        {"assembly-leak", WORDS("assemblies:5")},  {"thread-leak", WORDS("threads:3")},
        {"handle-leak", WORDS("files:10")},        {"virtual-growth", WORDS("reserve:50")},
        {"fragmentation", WORDS("fragment:10")},   {"spike", WORDS("spike-gc:200:12:2")},
        {"spike", WORDS("spike:100:12:2")},        {"steady", WORDS(NULL)},
        {"steady", WORDS("churn:200:1")},          {"steady", WORDS("fill:20:150")},
        {"malloc-retention", WORDS("retain:4:4")}, {"steady", WORDS("reuse:40:4")},
    };
    enum {
        COUNT = sizeof runs / sizeof *runs
    };
    child *reporters[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        reporters[i] = start_report(&runs[i], on, "30s");
        WAIT_FOR(reporters[i], contains(child_stderr(reporters[i]), "ready pid="));
    }
    for (size_t i = 0; i < COUNT; i++)
        check_verdict(reporters[i], &runs[i]);
}

LIVE_TEST(full_verdict, net8_workstation) {
    check_matrix((setting){8, false});
}

LIVE_TEST(full_verdict, net8_server) {
    check_matrix((setting){8, true});
}

LIVE_TEST(full_verdict, net10_workstation) {
    check_matrix((setting){10, false});
}

LIVE_TEST(full_verdict, net10_server) {
    check_matrix((setting){10, true});
}

LIVE_TEST(full_verdict, net11_workstation) {
    check_matrix((setting){11, false});
}

LIVE_TEST(full_verdict, net6_whose_gc_has_no_range) {
    check_matrix((setting){6, false});
}

LIVE_TEST(verdict, a_short_run_tells_a_managed_leak_from_a_native_one_and_from_none) {
    const scenario runs[] = {{"managed-leak", WORDS("cache:20")},
                             {"native-leak", WORDS("malloc:5")},
                             {"steady", WORDS("churn:100:1")}};
    child *reporters[3];
    for (size_t i = 0; i < 3; i++)
        reporters[i] = start_report(&runs[i], (setting){8, false}, "15s");
    for (size_t i = 0; i < 3; i++)
        check_verdict(reporters[i], &runs[i]);
}
