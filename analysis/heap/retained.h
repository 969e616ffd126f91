/* Retained sizes: what would be freed with an object, and with all the instances of a type. */
#pragma once

#include "analysis/heap/graph.h"
#include "analysis/heap/summary.h"

/* Sets the sizes of each step, each type's `retained` while types are still in order of id, and
 * the summary's dominators. The tree's parents must be dominators, and are used up. */
void retained_measure(heap_summary *summary, const heap_graph *graph, graph_tree *tree);
