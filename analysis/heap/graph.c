#include "analysis/heap/graph.h"

#include "base/memory.h"

#include <stdlib.h>

uint32_t *graph_numbers(const heap_graph *graph, size_t count) {
    return big_array_new(graph->folder, count + 2, sizeof(uint32_t));
}

uint32_t graph_add_huge_size(heap_graph *graph, uint64_t size) {
    *(uint64_t *)ARRAY_PUSH(&graph->huge_sizes) = size;
    return HUGE_SIZE + (uint32_t)graph->huge_sizes.count - 1;
}

void graph_tree_free(graph_tree *tree) {
    big_array_free(tree->parents);
    big_array_free(tree->is_tangled);
}

void graph_free(heap_graph *graph) {
    big_array_free(graph->labels);
    big_array_free(graph->sizes);
    big_array_free(graph->first_target);
    big_array_free(graph->targets);
    big_array_free(graph->fields);
    free(graph->huge_sizes.items);
    big_array_free(graph->roots);
    *graph = (heap_graph){0};
}
