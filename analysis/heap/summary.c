#include "analysis/heap/summary.h"

#include "base/memory.h"

#include <stdlib.h>

void heap_summary_free(heap_summary *summary) {
    if (!summary)
        return;
    for (size_t i = 0; i < summary->type_count; i++) {
        free(summary->types[i].name);
        free(summary->types[i].full_name);
    }
    for (size_t i = 0; i < summary->root_count; i++)
        free(summary->root_names[i]);
    free(summary->types);
    free(summary->type_places);
    free(summary->steps);
    free(summary->root_names);
    interned_free(&summary->field_names);
    free(summary);
}

static int by_full_name(const void *left, const void *right) {
    return strcmp(((const heap_type *)left)->full_name, ((const heap_type *)right)->full_name);
}

#define DESCENDING(field) ((a->field < b->field) - (a->field > b->field))

static int by_size(const void *left, const void *right) {
    const heap_type *a = left;
    const heap_type *b = right;
    int order = DESCENDING(retained) ? DESCENDING(retained) : DESCENDING(bytes);
    return order ? order : by_full_name(a, b);
}

static int by_growth(const void *left, const void *right) {
    const heap_type *a = left;
    const heap_type *b = right;
    int order = DESCENDING(bytes_delta) ? DESCENDING(bytes_delta) : DESCENDING(count_delta);
    return order ? order : by_size(a, b);
}

void heap_summary_sort(heap_summary *summary) {
    if (summary->type_count)
        qsort(summary->types, summary->type_count, sizeof(heap_type),
              summary->has_deltas ? by_growth : by_size);
    summary->type_places =
        must_realloc(summary->type_places, summary->type_count + 1, sizeof(uint32_t));
    for (uint32_t place = 0; place < summary->type_count; place++)
        summary->type_places[summary->types[place].id] = place;
}

void heap_summary_diff(heap_summary *summary, const heap_summary *older) {
    size_t own = summary->type_count;
    summary->types = must_realloc(summary->types, own + older->type_count + 1, sizeof(heap_type));
    qsort(summary->types, own, sizeof(heap_type), by_full_name);
    for (heap_type *type = summary->types; type < summary->types + own; type++) {
        type->count_delta = (int64_t)type->count;
        type->bytes_delta = (int64_t)type->bytes;
    }
    for (size_t i = 0; i < older->type_count; i++) {
        const heap_type *before = &older->types[i];
        if (!before->count)
            continue;
        heap_type *type = bsearch(before, summary->types, own, sizeof(heap_type), by_full_name);
        if (!type) {
            type = &summary->types[summary->type_count];
            *type = (heap_type){.name = must_strdup(before->name),
                                .full_name = must_strdup(before->full_name),
                                .id = (uint32_t)summary->type_count++};
        }
        type->count_delta -= (int64_t)before->count;
        type->bytes_delta -= (int64_t)before->bytes;
    }
    summary->objects_delta = (int64_t)summary->objects - (int64_t)older->objects;
    summary->bytes_delta = (int64_t)summary->bytes - (int64_t)older->bytes;
    summary->has_deltas = true;
    heap_summary_sort(summary);
}
