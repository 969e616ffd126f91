/* The program under test. */
#pragma once

#include "support/child.h"
#include "support/text.h"

/* The exit codes that users script against. */
enum {
    DONE = 0,
    FAILED = 1,
    BAD_USAGE = 2,
    UNREACHABLE = 3,
    NO_CAPTURE = 4
};

/* Arguments that keep a streaming command quick. */
#define QUICKLY "--refresh-interval", "0.2"

/* For a test of the runtime's refusal, where memory would stand in. */
#define BY_RUNTIME "--source", "runtime"

#define CLRWATCH(...) clrwatch_start(WORDS(__VA_ARGS__), (child_options){0})

/* Waits for the end of `process`, checks its exit code, and returns it. */
#define EXPECT_EXIT(process, code) expect_exit_at(__FILE__, __LINE__, process, code, NULL)

/* Also checks for a `clrwatch: ` line on stderr that holds `phrase`. */
#define EXPECT_EXIT_SAYING(process, code, phrase)                                                  \
    expect_exit_at(__FILE__, __LINE__, process, code, phrase)

/* Sends SIGTERM, which must be a clean end. */
#define EXPECT_CLEAN_STOP(process) (child_signal(process, SIGTERM), EXPECT_EXIT(process, DONE))

/* $CLRWATCH_TEST_BINARY, else the one built with the tests. */
const char *clrwatch_binary(void);

child *clrwatch_start(const char *const *arguments, child_options options);

/* Runs as `nobody`. Skips the test without root. */
child *clrwatch_start_unprivileged(const char *const *arguments);

/* The stdout of a run that may fail: for a wait to look into a file that is still being written. */
#define PEEK(...) clrwatch_peek(WORDS(__VA_ARGS__))
const char *clrwatch_peek(const char *const *arguments);

bool said(const child *process, const char *phrase);

child *expect_exit_at(const char *file, int line, child *process, int code, const char *phrase);
