/* Which lines the counters' table has, as dotnet-counters sets them out: under each provider its
 * counters, and under a counter with tags a table of them. */
#pragma once

#include "tui/view.h"

void table_state_free(table_state *table);

/* Leaves out what is folded or filtered out. The cursor stays on its line if that is still there.
 */
void table_lines_update(table_state *table, model *known);
/* NULL in an empty table. */
const table_line *table_cursor_line(const table_state *table);
void table_move_cursor(table_state *table, int step, bool to_series_only);

/* Of the heading under the cursor, or the one over its series. */
void table_toggle_fold(table_state *table, const model *known);
bool table_is_folded(const table_state *table, const series *measured, bool as_provider);
