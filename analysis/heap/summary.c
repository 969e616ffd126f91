#include "analysis/heap/summary.h"

#include "base/memory.h"

#include <stdlib.h>

void heap_summary_free(heap_summary *summary) {
    if (!summary)
        return;
    for (size_t i = 0; i < summary->type_count; i++) {
        free(summary->types[i].name);
        free(summary->types[i].full_name);
        free(summary->types[i].bare_name);
    }
    for (size_t i = 0; i < summary->root_count; i++) {
        free(summary->roots[i].name);
        free(summary->roots[i].owner);
        free(summary->roots[i].field);
    }
    free(summary->types);
    free(summary->type_places);
    free(summary->steps);
    free(summary->roots);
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

static bool names_outer_types(const heap_summary *summary) {
    for (size_t i = 0; i < summary->type_count; i++)
        if (summary->types[i].bare_name)
            return true;
    return false;
}

static uint32_t add_key(interned *keys, const heap_type *type, bool is_bare) {
    return interned_add(
        keys, span_of_text(is_bare && type->bare_name ? type->bare_name : type->full_name));
}

void heap_summary_diff(heap_summary *summary, const heap_summary *older) {
    size_t most = summary->type_count + older->type_count + 1;
    heap_type *types = summary->types = must_realloc(summary->types, most, sizeof(heap_type));
    bool is_bare = names_outer_types(summary) != names_outer_types(older);
    interned keys = {0};
    heap_type **by_key = must_alloc(most * sizeof(heap_type *));
    for (heap_type *type = types; type < types + summary->type_count; type++) {
        heap_type **biggest = &by_key[add_key(&keys, type, is_bare)];
        *biggest = *biggest && (*biggest)->bytes >= type->bytes ? *biggest : type;
        type->count_delta = type->bytes_delta = 0;
    }
    for (const heap_type *type = types; type < types + summary->type_count; type++) {
        heap_type *biggest = by_key[add_key(&keys, type, is_bare)];
        biggest->count_delta += (int64_t)type->count;
        biggest->bytes_delta += (int64_t)type->bytes;
    }
    for (size_t i = 0; i < older->type_count; i++) {
        const heap_type *before = &older->types[i];
        if (!before->count)
            continue;
        heap_type **type = &by_key[add_key(&keys, before, is_bare)];
        if (!*type) {
            *type = &types[summary->type_count];
            **type = (heap_type){.name = must_strdup(before->name),
                                 .full_name = must_strdup(before->full_name),
                                 .id = (uint32_t)summary->type_count++};
        }
        (*type)->count_delta -= (int64_t)before->count;
        (*type)->bytes_delta -= (int64_t)before->bytes;
    }
    free((void *)by_key);
    interned_free(&keys);
    summary->objects_delta = (int64_t)summary->objects - (int64_t)older->objects;
    summary->bytes_delta = (int64_t)summary->bytes - (int64_t)older->bytes;
    summary->has_deltas = true;
    heap_summary_sort(summary);
}
