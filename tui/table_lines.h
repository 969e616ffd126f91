/* Which lines the counters' table has, as dotnet-counters sets them out: under each provider its
 * counters, and under a counter with tags a table of them. */
#pragma once

#include "tui/view.h"

void table_state_free(table_state *table);

/* Rebuilds the lines, less those folded or filtered out. The cursor keeps its line if it can. */
void table_lines_update(table_state *table, model *known);
/* NULL in an empty table. */
const table_line *table_cursor_line(const table_state *table);
void table_move_cursor(table_state *table, int step, bool to_series_only);

/* Folds or unfolds the heading under the cursor, or the heading of the series under it. */
void table_toggle_fold(table_state *table, const model *known);
bool table_is_folded(const table_state *table, const series *measured, bool as_provider);
