/* The counters as dotnet-counters sets them out: under each provider its counters, and under a
 * counter with tags a table of them. */
#pragma once

#include "tui/frame.h"
#include "tui/view.h"

/* How many lines the whole table takes, not counting its heading. */
size_t table_count_lines(const view *state);

/* The heading on `row`, and under it `count` lines from line `first`. */
void table_draw(const view *state, frame *screen, size_t row, size_t first, size_t count);
