#include "memory/heap_source.h"

#include "analysis/type_name.h"
#include "base/format.h"
#include "base/memory.h"
#include "memory/clr/collections.h"
#include "memory/clr/methods.h"
#include "memory/clr/reachable.h"
#include "memory/clr/references.h"

#include <stdlib.h>

enum {
    MARKING_PERCENT = 30,
    ADDING_PERCENT = 25,
    /* References further into an object or an item are named afresh each time. */
    CACHED_WORDS = 64,
    BATCH = 1024,
};

typedef struct {
    const clr_type *type; /* NULL until an instance is met */
    uint64_t count, bytes;
    uint32_t label;
    uint64_t reference_words, keeper;
    item_source collection; /* of the first instance; no `shape` if it is none */
    const clr_field *delegate_target;
    uint32_t *fields; /* by word: the builder's number plus 1, or 0 if it was not looked up */
} type_tally;

typedef struct {
    clr_runtime *clr;
    heap_builder *builder;
    const clr_reachable *reachable;
    type_tally *tallies; /* by the type's number */
    size_t tally_capacity;
    atomic_int *percent;

    heap_graph *graph;
    uint64_t *addresses;  /* may be NULL */
    clr_object object;    /* whose references are being added */
    image_segment nearby; /* the bytes from an earlier object on */
    size_t next_link;
    uint64_t references, counted_parts;
    uint64_t targets[BATCH]; /* of the last references, which are not numbered yet */
} heap_reader;

static inline type_tally *tally_of(heap_reader *reader, const clr_type *type) {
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
    buffer name = {0};
    clr_add_reference_name(&name, reader->clr, reader->object.type, offset);
    uint32_t field = name.size ? heap_builder_field(reader->builder, name.data) : NO_FIELD;
    buffer_free(&name);
    return field;
}

static uint32_t number_delegate_target(heap_reader *reader, uint64_t offset) {
    clr_method method =
        clr_method_at(reader->clr, clr_delegate_method(reader->clr, reader->object));
    const char *owner = method.name ? clr_type_name(reader->clr, method.owner) : NULL;
    return owner ? heap_builder_delegate_field(reader->builder, owner, method.name)
                 : number_field(reader, offset);
}

static uint32_t number_link(heap_reader *reader, const clr_link *link) {
    const char *owner = link->field ? clr_type_name(reader->clr, link->field->owner) : NULL;
    if (!owner)
        return heap_builder_field(reader->builder, link->field ? "(static)" : "(dependent handle)");
    buffer name = {0};
    buffer_add_text(&name, "(static ");
    type_name_add(&name, owner, false);
    buffer_printf(&name, ".%s)", link->field->name);
    uint32_t field = heap_builder_field(reader->builder, name.data);
    buffer_free(&name);
    return field;
}

/* A reference that leads to no object becomes one to its own source, which means nothing. */
static void number_targets(heap_reader *reader, size_t count) {
    heap_graph *graph = reader->graph;
    uint32_t first = (uint32_t)(reader->references - count);
    clr_number_objects(reader->reachable, reader->targets, count, graph->targets + first);
    for (uint32_t edge = first + (uint32_t)count, object = graph->count; edge-- > first;) {
        if (graph->targets[edge] < reader->reachable->objects)
            continue;
        while (graph->first_target[object] > edge)
            object--;
        graph->targets[edge] = object;
    }
}

static inline void refer_to(heap_reader *reader, uint64_t target, uint32_t field) {
    /* Marking counted them, so there are more only if the file has changed since. */
    if (reader->references == reader->reachable->references)
        return;
    reader->graph->fields[reader->references] = field;
    reader->targets[reader->references++ % BATCH] = target;
    if (reader->references % BATCH == 0)
        number_targets(reader, BATCH);
}

static inline uint32_t field_at_word(heap_reader *reader, type_tally *tally, uint64_t word,
                                     uint64_t offset) {
    if (!tally->fields[word])
        tally->fields[word] = number_field(reader, offset) + 1;
    return tally->fields[word] - 1;
}

static void add_reference(void *context, uint64_t target, uint64_t offset) {
    heap_reader *reader = context;
    const clr_type *type = reader->object.type;
    type_tally *tally = &reader->tallies[type->number];
    uint64_t word =
        (type->item_size ? type->item_size == 8 ? 0 : offset % type->item_size : offset) / 8;
    if (tally->delegate_target && offset == 8 + tally->delegate_target->offset)
        refer_to(reader, target, number_delegate_target(reader, offset));
    else
        refer_to(reader, target,
                 word < CACHED_WORDS ? field_at_word(reader, tally, word, offset)
                                     : number_field(reader, offset));
}

static inline void add_references(heap_reader *reader, type_tally *tally, uint64_t size) {
    uint64_t address = reader->object.address;
    image_segment *nearby = &reader->nearby;
    if (address - nearby->address + size > nearby->bytes.size)
        *nearby = (image_segment){address, image_at(reader->clr->space, address)};
    if (!tally->reference_words || size > nearby->bytes.size) {
        clr_each_reference(reader->clr, reader->object, size, add_reference, reader);
        return;
    }
    const uint8_t *bytes = nearby->bytes.data + (address - nearby->address);
    for (uint64_t words = tally->reference_words; words; words &= words - 1) {
        uint64_t word = (uint64_t)__builtin_ctzll(words);
        uint64_t target = clr_word_at(bytes + 8 * word);
        if (target)
            refer_to(reader, target, field_at_word(reader, tally, word, 8 * word));
    }
}

/* Dependent handles, and the statics of an assembly that can be unloaded. */
static inline void add_links(heap_reader *reader) {
    const clr_reachable *reachable = reader->reachable;
    for (; reader->next_link < reachable->links.count; reader->next_link++) {
        const clr_link *link = &reachable->links.items[reader->next_link];
        if (link->from > reader->object.address)
            return;
        if (link->from == reader->object.address)
            refer_to(reader, link->to, number_link(reader, link));
    }
}

static void meet_type(heap_reader *reader, type_tally *tally, clr_object first) {
    const clr_type *type = tally->type = first.type;
    tally->label = heap_builder_label(reader->builder, type->handle);
    tally->keeper = clr_keeper_of(reader->reachable, type);
    if (!type->has_references)
        return;
    tally->fields = must_alloc(CACHED_WORDS * sizeof *tally->fields);
    if (clr_type_is(reader->clr, type, "System.Delegate")) {
        tally->delegate_target = clr_find_field(reader->clr, type, "_target");
        return;
    }
    tally->reference_words = clr_reference_words(type);
    item_source items;
    /* A wrapper's count is on the collection inside it. */
    if (type->kind == TYPE_CLASS && items_open(reader->clr, clr_value_of_object(first), &items) &&
        items.store.address == first.address)
        tally->collection = items;
}

static void count_items(heap_reader *reader, const type_tally *tally) {
    /* Collections that share their parts, as only damaged ones do, must not multiply the work. */
    if (reader->counted_parts > image_get_facts(reader->clr->space)->size / 4)
        return;
    item_source items = items_of_another(reader->clr, &tally->collection, reader->object.address);
    reader->counted_parts += items.parts;
    if (items.count <= INT32_MAX)
        heap_builder_set_items(reader->builder, (uint32_t)items.count);
}

static bool add_object(void *context, clr_object object, uint64_t size) {
    heap_reader *reader = context;
    type_tally *tally = tally_of(reader, object.type);
    if (!tally->type)
        meet_type(reader, tally, object);
    heap_graph *graph = reader->graph;
    uint32_t number = graph->count;
    if (tally->label == NO_OBJECT || number == reader->reachable->objects)
        return false;
    tally->count++;
    tally->bytes += size;
    graph->labels[number] = tally->label;
    graph->sizes[number] = graph_pack_size(graph, size);
    if (reader->addresses)
        reader->addresses[number] = object.address;
    reader->object = object;
    if (object.type->has_references)
        add_references(reader, tally, size);
    if (tally->keeper)
        refer_to(reader, tally->keeper, heap_builder_field(reader->builder, "(its type)"));
    add_links(reader);
    graph->first_target[++graph->count] = (uint32_t)reader->references;
    if (!(number & 0xffff) && reader->percent)
        *reader->percent =
            MARKING_PERCENT + (int)((uint64_t)ADDING_PERCENT * number / reader->reachable->objects);
    if (tally->collection.shape)
        count_items(reader, tally);
    return true;
}

static void add_roots(heap_reader *reader) {
    static const root_kind kinds[] = {
        [CLR_ROOT_STATIC] = ROOT_RUNTIME,       [CLR_ROOT_HANDLE] = ROOT_HANDLE,
        [CLR_ROOT_PINNED] = ROOT_PINNED,        [CLR_ROOT_FINALIZER] = ROOT_FINALIZER,
        [CLR_ROOT_RUNTIME] = ROOT_RUNTIME,      [CLR_ROOT_STACK] = ROOT_STACK,
        [CLR_ROOT_STACK_WORD] = ROOT_STACK_WORD};
    const clr_reachable *reachable = reader->reachable;
    for (size_t i = 0; i < reachable->roots.count; i++) {
        const clr_root *root = &reachable->roots.items[i];
        uint32_t number = 0;
        clr_number_objects(reachable, &root->address, 1, &number);
        const char *owner = root->field ? clr_type_name(reader->clr, root->field->owner) : NULL;
        if (owner)
            heap_builder_add_static(reader->builder, number, owner, root->field->name,
                                    root->field->kind == FIELD_THREAD_STATIC);
        else
            heap_builder_add_root(reader->builder, number, kinds[root->kind], NULL);
    }
}

static void fill_graph(heap_reader *reader) {
    const clr_reachable *reachable = reader->reachable;
    heap_graph *graph = reader->graph =
        heap_builder_lend_graph(reader->builder, reachable->objects, reachable->references);
    if (!graph)
        return;
    reader->addresses = heap_builder_lent_addresses(reader->builder);
    add_roots(reader);
    clr_each_reachable(reachable, add_object, reader);
    number_targets(reader, reader->references % BATCH);
    if (graph->count == reachable->objects)
        return;
    memset(graph->first_target, 0, (graph->count + 1ULL) * sizeof *graph->first_target);
    heap_builder_mark_incomplete(reader->builder, HEAP_INCONSISTENT,
                                 "some of its objects could not be read a second time");
}

static void read_reachable(heap_reader *reader, bool with_graph, buffer *shortfall,
                           atomic_int *percent) {
    clr_reachable *reachable =
        clr_find_reachable(reader->clr, percent, with_graph ? MARKING_PERCENT : 100);
    reader->reachable = reachable;
    clr_add_reachable_shortfall(shortfall, reachable);
    reader->percent = percent;
    if (with_graph)
        fill_graph(reader);
    else
        clr_each_reachable(reachable, count_object, reader);
    clr_reachable_free(reachable);
}

static void add_types(heap_reader *reader) {
    uint64_t unnamed = 0;
    for (size_t i = 0; i < reader->tally_capacity; i++) {
        const type_tally *tally = &reader->tallies[i];
        const char *name = tally->type ? clr_type_name(reader->clr, tally->type) : NULL;
        if (name)
            heap_builder_name_type(reader->builder, tally->type->handle, name);
        else
            unnamed += tally->count;
        if (tally->type && tally->count)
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

static heap_summary *read_heap(clr_runtime *clr, heap_extent extent, graph_room room,
                               heap_store store, atomic_int *percent) {
    heap_reader reader = {.clr = clr, .builder = heap_builder_new(extent == HEAP_WITH_GRAPH)};
    buffer shortfall = {0};
    heap_builder_set_room(reader.builder, room);
    heap_builder_set_store(reader.builder, store);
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
    add_types(&reader);
    return heap_builder_finish(reader.builder, percent);
}

heap_summary *heap_from_memory(clr_runtime *clr, heap_extent extent, atomic_int *percent) {
    return heap_from_memory_within(clr, extent, (graph_room){0}, percent);
}

heap_summary *heap_from_memory_within(clr_runtime *clr, heap_extent extent, graph_room room,
                                      atomic_int *percent) {
    return read_heap(clr, extent, room, (heap_store){0}, percent);
}

heap_summary *heap_from_memory_stored(clr_runtime *clr, graph_room room, heap_store store,
                                      atomic_int *percent) {
    return read_heap(clr, HEAP_WITH_GRAPH, room, store, percent);
}
