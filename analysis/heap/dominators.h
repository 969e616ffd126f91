/* An object dominates another if every path from the roots to that one goes through it. So freeing
 * the first would free the other. */
#pragma once

#include "analysis/heap/graph.h"

/* By number: 0 stands for all the roots together, and an object's number is above its dominator's.
 */
typedef struct {
    uint32_t *objects;
    uint32_t *dominators; /* the nearest one's number */
} dominator_tree;

/* Without recursion, in time near to linear. It frees the graph's references as soon as it can. */
dominator_tree dominators_find(heap_graph *graph);
void dominators_free(dominator_tree *tree);
