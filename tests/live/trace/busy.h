/* The Busy app, and the runs of `clrwatch trace` on it. */
#pragma once

#include "support/live.h"
#include "trace/weights.h"

/* Of Busy on .NET 8, after `wait` and `spin`. */
#define STORED_TRACE (CLRWATCH_SOURCE_DIR "/tests/formats/1/trace.nettrace")

#define HEAVY "Busy.Hot.Heavy"
#define LIGHT "Busy.Hot.Light"

#define RUN_TRACE(...) CLRWATCH("trace", __VA_ARGS__)

/* The stdout of a run that must succeed. */
#define TRACE(...) child_stdout(EXPECT_EXIT(RUN_TRACE(__VA_ARGS__), DONE))
#define FOLDED(...) weigh_folded(TRACE(__VA_ARGS__, "--format", "folded"))

/* A test that calls check_CHECK(runtime). */
#define ON(suite, check, runtime)                                                                  \
    LIVE_TEST(suite, check##_on_##runtime) {                                                       \
        check_##check(runtime);                                                                    \
    }

/* Returns once it has carried out `commands`. Runtime 0 is the default one. */
app busy_start(int runtime, const char *const *commands);

/* Traces into `path` with no limit of time. Returns once Busy has done `rounds` under the trace. */
child *trace_begin(const app *busy, const char *path, const char *profile, int rounds);

/* The same, and ends it with SIGINT. */
child *trace_some(const app *busy, const char *path, const char *profile, int rounds);

/* Returns once the provider Test-Busy is on. */
void await_listener(child *run, const app *busy);

/* `first` and `second` are both in `text`, in that order. */
bool comes_before(const char *text, const char *first, const char *second);

/* Runs the official dotnet-trace, which must succeed. */
void dotnet_trace(const char *const *arguments);
