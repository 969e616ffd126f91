#include "trace/busy.h"

#include <string.h>

app busy_start(int runtime, const char *const *commands) {
    return app_start((app_options){.name = "Busy", .runtime = runtime, .arguments = commands});
}

child *trace_begin(const app *busy, const char *path, const char *profile, int rounds) {
    child *run = RUN_TRACE("-p", busy->pid, "--duration", "0", "--profile", profile, "--providers",
                           "Test-Busy", "-o", path);
    await_listener(run, busy);
    double wanted = app_number(busy, "done") + rounds;
    WAIT_FOR(run, app_number(busy, "done") >= wanted);
    return run;
}

child *trace_some(const app *busy, const char *path, const char *profile, int rounds) {
    child *run = trace_begin(busy, path, profile, rounds);
    child_signal(run, SIGINT);
    return EXPECT_EXIT(run, DONE);
}

void await_listener(child *run, const app *busy) {
    WAIT_FOR(run, app_number(busy, "heard") == 1);
}

bool comes_before(const char *text, const char *first, const char *second) {
    const char *earlier = strstr(text, first);
    const char *later = strstr(text, second);
    return earlier && later && earlier < later;
}

void dotnet_trace(const char *const *arguments) {
    child *peer = child_start(
        concat_words(WORDS(dependency("tools/dotnet-trace")), arguments),
        (child_options){.environment = WORDS(format("DOTNET_ROOT=%s", dependency("sdk")))});
    CHECK(child_wait(peer) == 0);
}
