/* Leads from an address to a line, by the rundown's modules and its maps from IL to native code. */
#pragma once

#include "analysis/source_line.h"

#define RUNDOWN_LINES_MAX_BYTES (128U << 20) /* of all maps and modules */
#define RUNDOWN_LINES_MAX_ADDRESSES 1000000

typedef struct rundown_lines rundown_lines;

rundown_lines *rundown_lines_new(line_finder finder);
/* Accepts NULL. */
void rundown_lines_free(rundown_lines *lines);

/* Each takes an event's payload. A map belongs to the method that follows it. `name` is any number
 * by which the caller knows that method. */
void rundown_lines_add_module(rundown_lines *lines, span payload);
void rundown_lines_add_map(rundown_lines *lines, span payload);
void rundown_lines_add_method(rundown_lines *lines, span payload, uint32_t name);

/* After the last event. Nothing is found unless the code there is that of `name`. */
source_line rundown_lines_find(rundown_lines *lines, uint64_t address, uint32_t name);
