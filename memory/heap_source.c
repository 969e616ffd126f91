#include "memory/heap_source.h"

#include "base/format.h"
#include "base/memory.h"
#include "memory/clr/collections.h"
#include "memory/clr/methods.h"
#include "memory/clr/reachable.h"
#include "memory/clr/references.h"

#include <stdlib.h>

enum {
    MARKING_PERCENT = 15,
    /* References further into an object or an item are named afresh each time. */
    CACHED_WORDS = 64,
};

typedef struct {
    const clr_type *type; /* NULL until an instance is met */
    uint64_t count, bytes;
    const clr_collection *collection;
    const clr_field *delegate_target;
    uint32_t *fields; /* by word: the builder's number plus 1, or 0 if it was not looked up */
} type_tally;

typedef struct {
    clr_runtime *clr;
    heap_builder *builder;
    const clr_reachable *reachable;
    type_tally *tallies; /* by the type's number */
    size_t tally_capacity;
    clr_object object; /* whose references are being added */
    uint64_t references;
} heap_reader;

static type_tally *tally_of(heap_reader *reader, const clr_type *type) {
    if (type->number >= reader->tally_capacity)
        reader->tallies = array_reserve(reader->tallies, &reader->tally_capacity, type->number + 1,
                                        sizeof(type_tally));
    return &reader->tallies[type->number];
}

static bool count_object(void *context, clr_object object, uint64_t size) {
    type_tally *tally = tally_of(context, object.type);
    tally->type = object.type;
    tally->count++;
    tally->bytes += size;
    return true;
}

static uint32_t number_field(heap_reader *reader, uint64_t offset) {
    const clr_field *field = clr_reference_field(reader->clr, reader->object.type, offset);
    return field ? heap_builder_field(reader->builder, field->name) : NO_FIELD;
}

static uint32_t number_delegate_target(heap_reader *reader, uint64_t offset) {
    clr_method method =
        clr_method_at(reader->clr, clr_delegate_method(reader->clr, reader->object));
    const char *owner = method.name ? clr_type_name(reader->clr, method.owner) : NULL;
    return owner ? heap_builder_delegate_field(reader->builder, owner, method.name)
                 : number_field(reader, offset);
}

static void add_reference(void *context, uint64_t target, uint64_t offset) {
    heap_reader *reader = context;
    const clr_type *type = reader->object.type;
    type_tally *tally = &reader->tallies[type->number];
    uint64_t word =
        (type->item_size ? type->item_size == 8 ? 0 : offset % type->item_size : offset) / 8;
    uint32_t field;
    if (tally->delegate_target && offset == 8 + tally->delegate_target->offset)
        field = number_delegate_target(reader, offset);
    else if (word >= CACHED_WORDS)
        field = number_field(reader, offset);
    else
        field = (tally->fields[word] ? tally->fields[word]
                                     : (tally->fields[word] = number_field(reader, offset) + 1)) -
                1;
    heap_builder_add_reference(reader->builder, target, field);
    reader->references++;
}

static void meet_type(heap_reader *reader, type_tally *tally, const clr_type *type) {
    tally->type = type;
    if (!type->has_references)
        return;
    tally->fields = must_alloc(CACHED_WORDS * sizeof *tally->fields);
    tally->collection = clr_collection_of(reader->clr, type);
    if (clr_type_is(reader->clr, type, "System.Delegate"))
        tally->delegate_target = clr_find_field(reader->clr, type, "_target");
}

static bool add_object(void *context, clr_object object, uint64_t size) {
    heap_reader *reader = context;
    type_tally *tally = tally_of(reader, object.type);
    if (!tally->type)
        meet_type(reader, tally, object.type);
    tally->count++;
    reader->object = object;
    reader->references = 0;
    if (object.type->has_references)
        clr_each_reference(reader->clr, object, size, add_reference, reader);
    uint64_t keeper = clr_keeper_of(reader->reachable, object.type);
    if (keeper)
        heap_builder_add_reference(reader->builder, keeper,
                                   heap_builder_field(reader->builder, "(its type)"));
    if (!heap_builder_add_object(reader->builder, object.address, size, object.type->handle,
                                 reader->references + (keeper != 0)))
        return false;
    int64_t items =
        tally->collection ? clr_collection_count(reader->clr, tally->collection, object) : -1;
    if (items >= 0 && items <= UINT32_MAX)
        heap_builder_set_items(reader->builder, (uint32_t)items);
    return true;
}

static void add_roots(heap_reader *reader) {
    static const root_kind kinds[] = {
        [CLR_ROOT_STATIC] = ROOT_RUNTIME,  [CLR_ROOT_HANDLE] = ROOT_HANDLE,
        [CLR_ROOT_PINNED] = ROOT_PINNED,   [CLR_ROOT_FINALIZER] = ROOT_FINALIZER,
        [CLR_ROOT_RUNTIME] = ROOT_RUNTIME, [CLR_ROOT_STACK_WORD] = ROOT_STACK_WORD};
    const clr_reachable *reachable = reader->reachable;
    for (size_t i = 0; i < reachable->roots.count; i++) {
        const clr_root *root = &reachable->roots.items[i];
        const char *owner = root->field ? clr_type_name(reader->clr, root->field->owner) : NULL;
        if (owner)
            heap_builder_add_static(reader->builder, root->address, owner, root->field->name,
                                    root->field->kind == FIELD_THREAD_STATIC);
        else
            heap_builder_add_root(reader->builder, root->address, kinds[root->kind], NULL);
    }
    for (size_t i = 0; i < reachable->links.count; i++)
        heap_builder_add_dependent(reader->builder, reachable->links.items[i].from,
                                   reachable->links.items[i].to);
}

static void read_reachable(heap_reader *reader, bool with_graph, buffer *shortfall,
                           atomic_int *percent) {
    clr_reachable *reachable =
        clr_find_reachable(reader->clr, percent, with_graph ? MARKING_PERCENT : 100);
    reader->reachable = reachable;
    clr_add_reachable_shortfall(shortfall, reachable);
    if (with_graph) {
        heap_builder_expect(reader->builder, reachable->objects, reachable->references);
        add_roots(reader);
    }
    clr_each_reachable(reachable, with_graph ? add_object : count_object, reader);
    clr_reachable_free(reachable);
}

static void add_types(heap_reader *reader, bool with_counts) {
    uint64_t unnamed = 0;
    for (size_t i = 0; i < reader->tally_capacity; i++) {
        const type_tally *tally = &reader->tallies[i];
        const char *name = tally->type ? clr_type_name(reader->clr, tally->type) : NULL;
        if (name)
            heap_builder_name_type(reader->builder, tally->type->handle, name);
        else
            unnamed += tally->count;
        if (tally->type && with_counts)
            heap_builder_add_objects(reader->builder, tally->type->handle, tally->count,
                                     tally->bytes);
        free(tally->fields);
    }
    free(reader->tallies);
    if (unnamed)
        heap_builder_mark_incomplete(
            reader->builder, HEAP_INCONSISTENT,
            "the dump lacks the assemblies that name the types of %s objects",
            format_grouped((double)unnamed).text);
}

heap_summary *heap_from_memory(clr_runtime *clr, heap_extent extent, atomic_int *percent) {
    heap_reader reader = {.clr = clr, .builder = heap_builder_new(extent == HEAP_WITH_GRAPH)};
    buffer shortfall = {0};
    if (extent == HEAP_COUNT_ALL) {
        heap_builder_count_all(reader.builder);
        clr_walk_result walk = clr_walk_heap(clr, count_object, &reader);
        clr_add_walk_shortfall(&shortfall, clr, &walk);
    } else {
        read_reachable(&reader, extent == HEAP_WITH_GRAPH, &shortfall, percent);
    }
    if (shortfall.size)
        heap_builder_mark_incomplete(reader.builder, HEAP_CUT_SHORT, "%s", shortfall.data);
    buffer_free(&shortfall);
    add_types(&reader, extent != HEAP_WITH_GRAPH);
    return heap_builder_finish(reader.builder, percent);
}
