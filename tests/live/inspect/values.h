/* The Values app, and `clrwatch inspect` of its dumps. */
#pragma once

#include "support/live.h"
#include "trace/busy.h"

#define RUN_INSPECT(...) CLRWATCH("inspect", __VA_ARGS__)
#define INSPECT(...) child_stdout(EXPECT_EXIT(RUN_INSPECT(__VA_ARGS__), DONE))

const char *dump_values(int runtime);

/* The text has each of the lines, but for addresses, which read ADDRESS. */
void check_lines(const char *text, const char *const *lines);
