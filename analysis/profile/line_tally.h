/* Finds the heaviest line of each method of a profile, and of each node of its call tree. */
#pragma once

#include "analysis/interned.h"
#include "analysis/profile/profile.h"
#include "analysis/source_line.h"

#define LINE_TALLY_MAX_COUNT 1000000

/* Zero is empty. */
typedef struct {
    interned keys;
    double *weights; /* by number there */
    size_t capacity;
} line_tally;

/* Of a stack that the builder has just ended in `node`: a line for each of its frames, the
 * innermost first. The files are borrowed, and equal paths must have one address. */
void line_tally_add(line_tally *tally, const profile *result, uint32_t node,
                    const source_line *lines, size_t count, double weight);
/* Sets the files and lines of the frames and nodes, and frees the tally. */
void line_tally_finish(line_tally *tally, profile *result);
