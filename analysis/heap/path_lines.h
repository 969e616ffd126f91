/* The lines in which a path is shown. Names are the target's text. */
#pragma once

#include "analysis/heap/hops.h"

/* Of a path that is folded. */
#define PATH_MOST_LINES 8

/* One hop, or several that are joined. */
typedef struct {
    size_t first, last;
    bool is_own; /* it ends at one of the app's types, or goes through a field of one */
} path_line;

typedef struct {
    const heap_summary *summary;
    hop_list list;
    path_line lines[HEAP_MAX_PATH + 1];
    size_t count;
    bool folds;
    bool is_mixed; /* the app's lines are among the framework's, so text marks them */
} path_lines;

path_lines path_lines_of(const heap_summary *summary, uint32_t step, bool folds);

/* "static Driver.Pools" or "[*].Statements". Nothing where the source named no fields. */
void path_add_way(buffer *out, const path_lines *path, const path_line *line);
/* The class that has the field to fix, and that field. Each is NULL if unknown. */
const char *path_owner(const path_lines *path);
const char *path_holder_field(const path_lines *path);
/* -1 if unknown. */
int64_t hop_items(const path_hop *hop);

/* What follows is printable. */

/* A path's text has so many rows, of which the first says how many objects go this way. */
size_t path_row_count(const path_lines *path);
/* Returns whether the row is the app's own. */
bool path_add_row(buffer *out, const path_lines *path, size_t row);
/* "Pool.Statements: Dictionary<int, Statement>, 3,210 items, from static Driver.Pools" */
void path_add_holder(buffer *out, const path_lines *path);
