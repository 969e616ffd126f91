/* Turns the addresses of a walk into the numbers of its objects. */
#include "capture/nettrace/heap_walk_state.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

/* A walk goes through each region in order of address, so its objects fall into few sorted runs. */
typedef struct {
    uint64_t least;
    uint32_t first, end;
} address_run;

typedef struct {
    const uint64_t *addresses;
    uint32_t objects;
    address_run *items;
    size_t count, capacity;
    uint32_t last_found;
} address_index;

/* A step this long is taken for the way to another region, and others may lie in between. */
#define LONGEST_GAP (1U << 20)

static int by_least(const void *left, const void *right) {
    uint64_t a = ((const address_run *)left)->least;
    uint64_t b = ((const address_run *)right)->least;
    return (a > b) - (a < b);
}

static address_index index_addresses(const uint64_t *addresses, uint32_t objects) {
    address_index index = {.addresses = addresses, .objects = objects};
    for (uint32_t i = 0; i < objects; i++) {
        if (!i || addresses[i] - addresses[i - 1] - 1 > LONGEST_GAP)
            *(address_run *)ARRAY_PUSH(&index) = (address_run){addresses[i], i, i};
        index.items[index.count - 1].end++;
    }
    if (index.count)
        qsort(index.items, index.count, sizeof *index.items, by_least);
    return index;
}

static uint32_t search(const address_index *index, uint64_t address) {
    size_t run = 0;
    for (size_t width = index->count; width > 1; width -= width / 2)
        run += index->items[run + width / 2].least <= address ? width / 2 : 0;
    uint32_t object = index->items[run].first;
    for (uint32_t width = index->items[run].end - object; width > 1; width -= width / 2)
        object += index->addresses[object + width / 2] <= address ? width / 2 : 0;
    return index->addresses[object] == address ? object : NO_OBJECT;
}

/* Most references go to a neighbour of their source, or of the last target. */
static uint32_t find(address_index *index, uint64_t address, uint32_t near) {
    const uint32_t guesses[] = {near + 1, near - 1, index->last_found + 1, index->last_found + 2,
                                near + 2};
    for (size_t i = 0; i < ARRAY_LEN(guesses); i++)
        if (guesses[i] < index->objects && index->addresses[guesses[i]] == address)
            return index->last_found = guesses[i];
    return index->last_found = index->count ? search(index, address) : NO_OBJECT;
}

static int by_key(const void *left, const void *right) {
    uint64_t a = ((const walked_pair *)left)->key;
    uint64_t b = ((const walked_pair *)right)->key;
    return (a > b) - (a < b);
}

/* A dependent handle counts as a reference from its key. What leads to no object is left out. */
static void resolve_references(heap_walk *walk, heap_graph *graph, address_index *index) {
    walked_pair *pairs = walk->dependents.items;
    size_t pair_count = walk->dependents.count;
    for (size_t i = 0; i < pair_count; i++)
        pairs[i] = (walked_pair){find(index, pairs[i].key, 0), find(index, pairs[i].value, 0)};
    if (pair_count)
        qsort(pairs, pair_count, sizeof *pairs, by_key);
    /* After a loss, references cannot be told to their objects. */
    uint64_t known = walk->has_gap                                  ? 0
                     : walk->references < walk->references_promised ? walk->references
                                                                    : walk->references_promised;
    graph->targets = graph_numbers(known + pair_count);
    uint32_t count = 0;
    size_t pair = 0;
    for (uint32_t object = 0, edge = 0; object < graph->count; object++) {
        uint64_t end = object + 1 < graph->count ? graph->first_target[object + 1] : known;
        graph->first_target[object] = count;
        for (; edge < end && edge < known; edge++) {
            graph->targets[count] = find(index, walk->referred[edge], object);
            count += graph->targets[count] != NO_OBJECT;
        }
        for (; pair < pair_count && pairs[pair].key == object && count < UINT32_MAX; pair++)
            if (pairs[pair].value != NO_OBJECT)
                graph->targets[count++] = (uint32_t)pairs[pair].value;
    }
    graph->first_target[graph->count] = count;
}

/* The compiler calls the field of a property <Name>k__BackingField. */
static char *name_static(const char *field) {
    buffer name = {0};
    if (field[0] == '<' && text_ends_with(field, ">k__BackingField"))
        buffer_printf(&name, "static property %.*s", (int)(strrchr(field, '>') - field - 1),
                      field + 1);
    else
        buffer_printf(&name, "static field %s", field);
    return buffer_release(&name);
}

static void resolve_roots(const heap_walk *walk, heap_graph *graph, address_index *index,
                          heap_summary *summary) {
    static const char *const names[ROOT_KINDS] = {
        [ROOT_HANDLE] = "GC handle",    [ROOT_PINNED] = "pinned handle",
        [ROOT_STACK] = "thread stack",  [ROOT_FINALIZER] = "finalizer queue",
        [ROOT_RUNTIME] = "the runtime", [ROOT_UNKNOWN] = "no known root"};
    summary->root_names = must_realloc(NULL, ROOT_KINDS + walk->roots.count, sizeof(char *));
    for (; summary->root_count < ROOT_KINDS; summary->root_count++)
        summary->root_names[summary->root_count] = must_strdup(names[summary->root_count]);
    summary->first_static = summary->root_count;
    graph->roots = must_realloc(NULL, walk->roots.count + 1, sizeof(graph_root));
    /* Static fields go first: the runtime also holds them, through arrays that say nothing. */
    for (int wants_static = 1; wants_static >= 0; wants_static--) {
        graph->named_roots = graph->root_count;
        for (size_t i = 0; i < walk->roots.count; i++) {
            const walked_root *root = &walk->roots.items[i];
            uint32_t object =
                (root->field != NULL) == wants_static ? find(index, root->address, 0) : NO_OBJECT;
            if (object == NO_OBJECT)
                continue;
            graph->roots[graph->root_count++] =
                (graph_root){object, root->field ? (uint32_t)summary->root_count : root->kind};
            if (root->field)
                summary->root_names[summary->root_count++] = name_static(root->field);
        }
    }
}

heap_graph walk_resolve(heap_walk *walk, heap_summary *summary) {
    heap_graph graph = walk->graph;
    walk->graph = (heap_graph){0};
    graph.count = (uint32_t)walk->objects;
    address_index index = index_addresses(walk->addresses, graph.count);
    resolve_references(walk, &graph, &index);
    resolve_roots(walk, &graph, &index, summary);
    free(index.items);
    return graph;
}
