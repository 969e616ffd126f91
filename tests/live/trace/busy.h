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

/* Waits until the .nettrace that `run` is writing has grown by that much. */
void await_draft(child *run, off_t more_bytes);

/* Traces without a limit of time into `path`, a .nettrace. Returns once the draft has `bytes`. */
child *trace_begin(const app *target, const char *path, const char *const *options, off_t bytes);

/* The same, and ends it with SIGINT. The size stands for a number of events, on any machine. */
child *trace_some(const app *target, const char *path, const char *const *options, off_t bytes);

/* Returns once the provider Test-Busy is on. */
void await_listener(child *run, const app *busy);

/* `first` and `second` are both in `text`, in that order. */
bool comes_before(const char *text, const char *first, const char *second);

/* Runs the official dotnet-trace, which must succeed. */
void dotnet_trace(const char *const *arguments);
