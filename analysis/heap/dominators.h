/* An object dominates another if every path from the roots to that one goes through it. So freeing
 * the first would free the other. */
#pragma once

#include "analysis/heap/graph.h"

/* Replaces each object's parent with its nearest dominator. Without recursion, in time near to
 * linear. It frees the graph's references as soon as it can. */
void dominators_find(heap_graph *graph, graph_tree *tree);
