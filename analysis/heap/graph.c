#include "analysis/heap/graph.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    REACHED = 1,
    REFERRED_TO = 2,
};

uint32_t *graph_numbers(size_t count) {
    return graph_resize(NULL, count + 2, sizeof(uint32_t));
}

uint32_t *graph_zeros(size_t count) {
    return memory_use_huge_pages(must_alloc(count * sizeof(uint32_t)), count * sizeof(uint32_t));
}

void *graph_resize(void *items, size_t count, size_t item_size) {
    return memory_use_huge_pages(must_realloc(items, count, item_size), count * item_size);
}

static void reach(const heap_graph *graph, uint32_t start, uint8_t *marks, uint32_t *stack) {
    size_t depth = 0;
    if (!(marks[start] & REACHED))
        stack[depth++] = start;
    marks[start] |= REACHED;
    while (depth) {
        uint32_t object = stack[--depth];
        for (uint32_t edge = graph->first_target[object]; edge < graph->first_target[object + 1];
             edge++) {
            uint32_t next = graph->targets[edge];
            if (!(marks[next] & REACHED))
                stack[depth++] = next;
            marks[next] |= REACHED;
        }
    }
}

void graph_adopt_orphans(heap_graph *graph, uint32_t name) {
    uint8_t *marks = must_alloc(graph->count);
    uint32_t *stack = graph_numbers(graph->count);
    size_t capacity = graph->root_count;
    for (size_t i = 0; i < graph->root_count; i++)
        reach(graph, graph->roots[i].object, marks, stack);
    for (uint32_t object = 0; object < graph->count; object++)
        for (uint32_t edge = graph->first_target[object];
             !(marks[object] & REACHED) && edge < graph->first_target[object + 1]; edge++)
            marks[graph->targets[edge]] |= REFERRED_TO;
    /* First those that nothing refers to. What is left then lies on cycles. */
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t object = 0; object < graph->count; object++) {
            if (marks[object] & (pass ? REACHED : REACHED | REFERRED_TO))
                continue;
            graph->roots =
                array_reserve(graph->roots, &capacity, graph->root_count + 1, sizeof(graph_root));
            graph->roots[graph->root_count++] = (graph_root){object, name};
            reach(graph, object, marks, stack);
        }
    }
    free(stack);
    free(marks);
}

void graph_free(heap_graph *graph) {
    free(graph->types);
    free(graph->sizes);
    free(graph->first_target);
    free(graph->targets);
    free(graph->fields);
    free(graph->roots);
    *graph = (heap_graph){0};
}
