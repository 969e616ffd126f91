/* From a walk to its summary. */
#include "analysis/heap/paths.h"
#include "analysis/heap/retained.h"
#include "analysis/type_name.h"
#include "base/format.h"
#include "base/memory.h"
#include "capture/nettrace/heap_walk_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t count_nameless(const heap_walk *walk) {
    uint64_t count = 0;
    for (const walked_type *type = walk->types; type; type = type->hh.next)
        count += type->name ? 0 : type->count;
    return count;
}

static void find_shortfall(const heap_walk *walk, heap_ending ending, heap_summary *summary) {
    char *out = summary->shortfall;
    size_t size = sizeof summary->shortfall;
    if (walk->fault)
        snprintf(out, size, "%s", walk->fault);
    else if (ending.lost_events)
        snprintf(out, size, "the runtime's buffer overflowed, and %s events were lost",
                 format_grouped((double)ending.lost_events).text);
    else if (!ending.saw_end_mark)
        snprintf(out, size, "its stream is cut short");
    else if (!walk->objects)
        snprintf(out, size, "it holds no walk of the heap");
    else if (walk->has_gap || walk->references != walk->references_promised ||
             walk->gc_ended_ns < walk->walked_ns)
        snprintf(out, size, "some of its objects or references are missing");
    else if (count_nameless(walk))
        snprintf(out, size, "the runtime did not name the types of %s objects",
                 format_grouped((double)count_nameless(walk)).text);
    summary->complete = !out[0];
    summary->gap = summary->complete      ? HEAP_WHOLE
                   : walk->fault          ? HEAP_INCONSISTENT
                   : ending.lost_events   ? HEAP_OVERFLOWED
                   : !ending.saw_end_mark ? HEAP_CUT_SHORT
                                          : HEAP_INCONSISTENT;
}

static char *name_of(const walked_type *type, bool with_namespaces) {
    buffer name = {0};
    if (type->name)
        type_name_add(&name, type->name, with_namespaces);
    else
        buffer_printf(&name, "(unnamed type 0x%" PRIx64 ")", type->handle);
    return buffer_release(&name);
}

static int by_full_name(const void *left, const void *right) {
    return strcmp(((const heap_type *)left)->full_name, ((const heap_type *)right)->full_name);
}

static int by_name(const void *left, const void *right) {
    return strcmp((*(heap_type *const *)left)->name, (*(heap_type *const *)right)->name);
}

static void spell_out_twins(heap_summary *summary) {
    heap_type **sorted = must_realloc(NULL, summary->type_count + 1, sizeof(heap_type *));
    for (size_t i = 0; i < summary->type_count; i++)
        sorted[i] = &summary->types[i];
    qsort(sorted, summary->type_count, sizeof(heap_type *), by_name);
    for (size_t first = 0, end = 0; first < summary->type_count; first = end) {
        while (end < summary->type_count && by_name(&sorted[first], &sorted[end]) == 0)
            end++;
        for (size_t i = first; i < end && end - first > 1; i++) {
            free(sorted[i]->name);
            sorted[i]->name = must_strdup(sorted[i]->full_name);
        }
    }
    free(sorted);
}

/* Types of one name, as from an assembly that is loaded again and again, become one. Returns the
 * id for each place in the walk. */
static uint32_t *list_types(const heap_walk *walk, heap_summary *summary) {
    size_t count = 0;
    heap_type *types = summary->types =
        must_realloc(NULL, HASH_COUNT(walk->types) + 1, sizeof *types);
    uint32_t *ids = graph_numbers(HASH_COUNT(walk->types));
    for (const walked_type *type = walk->types; type; type = type->hh.next)
        if (type->count)
            types[count++] = (heap_type){name_of(type, false), name_of(type, true), type->count,
                                         type->bytes, .id = type->place};
    qsort(types, count, sizeof *types, by_full_name);
    for (size_t i = 0; i < count; i++) {
        heap_type next = types[i];
        heap_type *last = summary->type_count ? &types[summary->type_count - 1] : NULL;
        if (last && by_full_name(last, &next) == 0) {
            last->count += next.count;
            last->bytes += next.bytes;
            free(next.name);
            free(next.full_name);
        } else {
            last = &types[summary->type_count];
            *last = next;
            last->id = (uint32_t)summary->type_count++;
        }
        ids[next.id] = last->id;
    }
    spell_out_twins(summary);
    return ids;
}

static void report(atomic_int *percent, int done) {
    if (percent)
        *percent = done;
}

static void analyse_graph(heap_summary *summary, heap_graph *graph, atomic_int *percent) {
    report(percent, 25);
    graph_adopt_orphans(graph, ROOT_UNKNOWN);
    uint32_t *steps = paths_find(summary, graph);
    report(percent, 50);
    dominator_tree tree = dominators_find(graph);
    report(percent, 85);
    retained_measure(summary, graph, &tree, steps);
    dominators_free(&tree);
    free(steps);
    summary->has_graph = true;
}

heap_summary *heap_walk_finish(heap_walk *walk, heap_ending ending, atomic_int *percent) {
    heap_summary *summary = must_alloc(sizeof *summary);
    summary->objects = walk->objects;
    summary->bytes = walk->bytes;
    find_shortfall(walk, ending, summary);
    uint32_t *ids = list_types(walk, summary);
    heap_graph graph =
        walk->keeps_graph && walk->objects ? walk_resolve(walk, summary) : (heap_graph){0};
    heap_walk_free(walk);
    for (uint32_t object = 0; object < graph.count; object++)
        graph.types[object] = ids[graph.types[object]];
    free(ids);
    if (graph.count)
        analyse_graph(summary, &graph, percent);
    graph_free(&graph);
    heap_summary_sort(summary);
    return summary;
}
