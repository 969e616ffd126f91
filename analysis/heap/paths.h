/* The paths from the roots, by types, and the commonest ones to a type. */
#pragma once

#include "analysis/heap/graph.h"
#include "analysis/heap/summary.h"

/* Past these, steps in the middle of a path are left out. */
#define HEAP_MAX_STEPS 500000
#define HEAP_MAX_PATH 64

/* Fills the summary's steps, by the shortest way to each object. An object that no root reaches
 * becomes one. */
graph_tree paths_find(heap_summary *summary, heap_graph *graph);

/* The steps that end in a type, the one with most objects first. Returns how many there are in
 * all, of which `most` are given. */
size_t paths_to_type(const heap_summary *summary, uint32_t type_id, uint32_t *steps, size_t most);

/* From its root, which is steps[0], to its end. */
typedef struct {
    const heap_step *steps[HEAP_MAX_PATH + 2];
    size_t count;
} heap_path;

heap_path path_of(const heap_summary *summary, uint32_t step);
/* The name of a root, or of a type. */
const char *path_step_name(const heap_summary *summary, const heap_step *step);
/* The field that leads to a step; NULL if the source did not name it. */
const char *path_step_field(const heap_summary *summary, const heap_step *step);
/* Whether some of its objects are more steps away than it has. */
bool path_is_abridged(const heap_path *path);
