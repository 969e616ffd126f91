/* Retained sizes: what would be freed with an object, and with all the instances of a type. */
#pragma once

#include "analysis/heap/dominators.h"
#include "analysis/heap/summary.h"

/* Sets `retained` of each step and type, while types are still in order of id, and the summary's
 * dominators. `steps` gives each object's path. Each of the graph's sizes becomes a retained one.
 */
void retained_measure(heap_summary *summary, const heap_graph *graph, const dominator_tree *tree,
                      const uint32_t *steps);
