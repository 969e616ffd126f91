#include "trace/busy.h"

#include <string.h>

app busy_start(int runtime, const char *const *commands) {
    return app_start((app_options){.name = "Busy", .runtime = runtime, .arguments = commands});
}

static off_t draft_bytes(void) {
    const char *draft = first_file(".clrwatch-*/[!.]*");
    struct stat status;
    return draft && stat(draft, &status) == 0 ? status.st_size : 0;
}

void await_draft(child *run, off_t more_bytes) {
    off_t wanted = draft_bytes() + more_bytes;
    WAIT_FOR(run, draft_bytes() >= wanted);
}

child *trace_begin(const app *target, const char *path, const char *const *options, off_t bytes) {
    const char *const *fixed = WORDS("trace", "-p", target->pid, "--duration", "0", "-o", path);
    child *run = clrwatch_start(concat_words(fixed, options), (child_options){0});
    await_draft(run, bytes);
    return run;
}

child *trace_some(const app *target, const char *path, const char *const *options, off_t bytes) {
    child *run = trace_begin(target, path, options, bytes);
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
