#include "capture/gcdump/reader.h"

#include "base/memory.h"
#include "base/text.h"
#include "capture/gcdump/names.h"
#include "capture/gcdump/sections.h"

#include <stdlib.h>

/* Each object of a static gets a copy of its name, for which the file need pay only one byte. */
#define GCDUMP_MAX_STATIC_BYTES (64 << 20)
#define BYTES_FOR_STATIC 128
/* dotnet-gcdump stops here, and its file does not say so. */
#define OFFICIAL_MOST_NODES 10000000
#define VISITED (NO_OBJECT - 1)

typedef struct {
    uint64_t count, bytes;
    uint32_t label;
} type_tally;

typedef struct {
    gcdump_sections file;
    heap_builder *builder;
    heap_graph *graph;   /* NULL if only counts are wanted */
    type_tally *tallies; /* by the file's type */
    uint32_t *objects;   /* by node; VISITED or NO_OBJECT for a node that is no object */
    uint32_t object_count;
    uint64_t references, static_bytes;
    buffer text, other_text;

    bool is_ours;
    cursor supplement;    /* is read from start to end; all zeros in another tool's file */
    uint32_t first_roots; /* in ours, the node after the last object */
    uint32_t *fields;     /* the builder's numbers, by the file's */
    uint32_t field_count;
} gcdump_reader;

static uint64_t handle_of(uint32_t type) {
    return 8 * ((uint64_t)type + 1);
}

/* Of a list in the supplement, whose items take at least so many bytes. */
static uint32_t take_count(cursor *in, size_t item_bytes) {
    uint32_t count = cursor_u32(in);
    if (count > in->left / item_bytes)
        cursor_fail(in);
    return in->failed ? 0 : count;
}

static bool read_state(gcdump_reader *reader, error *err) {
    cursor *in = &reader->supplement;
    if (cursor_u32(in) != GCDUMP_SUPPLEMENT_VERSION)
        return fail(err, ERROR_BAD_INPUT, "it is damaged, or was written by a newer clrwatch");
    uint8_t gap = cursor_u8(in);
    gcdump_take_string(in, &reader->text);
    if (gap > HEAP_INCONSISTENT || (gap == HEAP_WHOLE) != (reader->text.size == 0))
        cursor_fail(in);
    else if (gap != HEAP_WHOLE)
        heap_builder_mark_incomplete(reader->builder, gap, "%s", buffer_text(&reader->text));
    reader->first_roots = cursor_u32(in);
    return true;
}

/* In another tool's file, only the size tells an object from a root or a missing object. */
static bool number_objects(gcdump_reader *reader, error *err) {
    const gcdump_sections *file = &reader->file;
    bool lacks_objects = false;
    for (uint32_t number = 0; number < file->node_count; number++) {
        gcdump_node node = gcdump_node_at(file, number);
        bool is_object = reader->is_ours ? number < reader->first_roots : node.size > 0;
        reader->objects[number] = is_object ? reader->object_count++ : NO_OBJECT;
        reader->tallies[node.type].count += is_object;
        reader->references += node.child_count;
        lacks_objects |= !node.type;
        /* Nodes that share their bytes must not multiply the work. */
        if (node.children.failed || reader->references > file->nodes.size)
            return fail(err, ERROR_BAD_INPUT, "its node %u is damaged", number);
    }
    if (file->is_sampled)
        heap_builder_mark_incomplete(reader->builder, HEAP_CUT_SHORT,
                                     "it holds only a sample of the heap");
    if (!reader->is_ours && lacks_objects && file->node_count >= OFFICIAL_MOST_NODES)
        heap_builder_mark_incomplete(reader->builder, HEAP_CUT_SHORT,
                                     "dotnet-gcdump keeps only the first 10 million objects");
    return true;
}

static void read_exact_names(gcdump_reader *reader) {
    cursor *in = &reader->supplement;
    for (uint32_t count = take_count(in, 12), type = 1; type <= count; type++) {
        if (gcdump_take_string(in, &reader->text))
            heap_builder_name_type(reader->builder, handle_of(type), buffer_text(&reader->text));
        heap_builder_set_module(reader->builder, handle_of(type), cursor_u64(in));
    }
    reader->field_count = take_count(in, 4);
    reader->fields = must_alloc(((size_t)reader->field_count + 1) * sizeof *reader->fields);
    for (uint32_t field = 1; field <= reader->field_count; field++) {
        gcdump_take_string(in, &reader->text);
        reader->fields[field] =
            heap_builder_stored_field(reader->builder, buffer_text(&reader->text));
    }
}

/* The builder takes the first name that it is given, so ours from the supplement stand. */
static bool name_types(gcdump_reader *reader, error *err) {
    interned modules = {0};
    bool fits = true;
    for (uint32_t type = 0; type < reader->file.type_count && fits; type++) {
        cursor in = reader->file.types[type].name;
        if (!reader->tallies[type].count)
            continue;
        gcdump_take_string(&in, &reader->text);
        buffer_truncate(&reader->other_text, 0);
        gcdump_add_runtime_name(&reader->other_text, buffer_text(&reader->text));
        fits = heap_builder_name_type(reader->builder, handle_of(type),
                                      buffer_text(&reader->other_text));
        reader->tallies[type].label = heap_builder_label(reader->builder, handle_of(type));
        cursor_u32(&in);
        if (gcdump_take_string(&in, &reader->text))
            heap_builder_set_module(
                reader->builder, handle_of(type),
                1 + interned_add(&modules, span_of_text(buffer_text(&reader->text))));
    }
    interned_free(&modules);
    return fits ||
           fail(err, ERROR_BAD_INPUT, "it has objects of over a million types, which is the limit");
}

/* `owner` may be NULL. */
static void add_static(gcdump_reader *reader, uint32_t object, const char *owner, const char *field,
                       root_group group) {
    reader->static_bytes += BYTES_FOR_STATIC + strlen(field);
    if (reader->static_bytes > GCDUMP_MAX_STATIC_BYTES)
        heap_builder_add_root(reader->builder, object, ROOT_RUNTIME, NULL);
    else
        heap_builder_add_static(reader->builder, object, owner, field,
                                group == GROUP_THREAD_STATICS);
}

static void read_exact_roots(gcdump_reader *reader) {
    cursor *in = &reader->supplement;
    for (uint32_t count = take_count(in, 5); count && !in->failed; count--) {
        uint8_t group = cursor_u8(in);
        uint32_t object = cursor_u32(in);
        if (group >= GROUP_COUNT || object >= reader->object_count) {
            cursor_fail(in);
        } else if (group == GROUP_STATICS || group == GROUP_THREAD_STATICS) {
            bool has_owner = gcdump_take_string(in, &reader->other_text);
            gcdump_take_string(in, &reader->text);
            add_static(reader, object, has_owner ? buffer_text(&reader->other_text) : NULL,
                       buffer_text(&reader->text), group);
        } else {
            heap_builder_add_root(reader->builder, object, gcdump_groups[group].kind, NULL);
        }
    }
}

/* NULL if it names no static. What dotnet-gcdump puts before the field is the type of the object,
 * and not the field's class, so that is dropped. */
static const char *cut_to_field(buffer *name) {
    if (!text_starts_with(buffer_text(name), GCDUMP_STATIC_PREFIX))
        return NULL;
    buffer_truncate(name, name->size - text_ends_with(name->data, "]"));
    const char *dot = strrchr(name->data, '.');
    return dot ? dot + 1 : name->data + strlen(GCDUMP_STATIC_PREFIX);
}

static root_group group_named(const char *name, root_group otherwise) {
    for (root_group group = 0; group < GROUP_COUNT; group++)
        if (strcmp(name, gcdump_groups[group].name) == 0)
            return group;
    return otherwise;
}

/* Follows the nodes that are no objects, from the graph's root down. */
static void find_roots(gcdump_reader *reader) {
    typedef struct {
        uint32_t node;
        root_group group;
    } visit;
    struct {
        visit *items;
        size_t count, capacity;
    } queue = {0};
    const gcdump_sections *file = &reader->file;
    if (reader->objects[file->root] != NO_OBJECT) {
        heap_builder_add_root(reader->builder, reader->objects[file->root], ROOT_RUNTIME, NULL);
        return;
    }
    *(visit *)ARRAY_PUSH(&queue) = (visit){file->root, GROUP_ALL};
    reader->objects[file->root] = VISITED;
    for (size_t at = 0; at < queue.count; at++) {
        gcdump_node node = gcdump_node_at(file, queue.items[at].node);
        /* Many nodes may have one long name, so no more of it is read than is kept. */
        cursor name = file->types[node.type].name;
        name.left = name.left < GCDUMP_MAX_NAME ? name.left : GCDUMP_MAX_NAME;
        gcdump_take_string(&name, &reader->text);
        root_group group = group_named(buffer_text(&reader->text), queue.items[at].group);
        const char *field = cut_to_field(&reader->text);
        for (uint32_t i = 0; i < node.child_count; i++) {
            uint32_t child = gcdump_next_child(file, &node);
            uint32_t object = reader->objects[child];
            if (object == NO_OBJECT) {
                reader->objects[child] = VISITED;
                *(visit *)ARRAY_PUSH(&queue) = (visit){child, group};
            } else if (object != VISITED && field) {
                add_static(reader, object, NULL, field, group);
            } else if (object != VISITED) {
                heap_builder_add_root(reader->builder, object, gcdump_groups[group].kind, NULL);
            }
        }
    }
    free(queue.items);
}

static inline uint32_t take_field(gcdump_reader *reader) {
    uint32_t field = reader->field_count ? (uint32_t)gcdump_take_number(&reader->supplement) : 0;
    if (field > reader->field_count)
        cursor_fail(&reader->supplement);
    return field && field <= reader->field_count ? reader->fields[field] : NO_FIELD;
}

static void add_references(gcdump_reader *reader, gcdump_node *node) {
    heap_graph *graph = reader->graph;
    uint32_t edge = graph ? graph->first_target[graph->count] : 0;
    for (uint32_t i = 0; i < node->child_count; i++) {
        uint32_t target = reader->objects[gcdump_next_child(&reader->file, node)];
        uint32_t field = take_field(reader);
        if (!graph || target >= VISITED)
            continue;
        graph->targets[edge] = target;
        if (field != NO_FIELD)
            graph->fields[edge] = field;
        edge++;
    }
    if (graph)
        graph->first_target[graph->count + 1] = edge;
}

static bool add_objects(gcdump_reader *reader, error *err) {
    const gcdump_sections *file = &reader->file;
    cursor *in = &reader->supplement;
    cursor collections =
        cursor_over(cursor_take(in, reader->is_ours ? 8 * (size_t)take_count(in, 8) : 0));
    heap_graph *graph = reader->graph;
    uint64_t *addresses = graph ? heap_builder_lent_addresses(reader->builder) : NULL;
    uint64_t bytes = 0;
    for (uint32_t number = 0; number < file->node_count; number++) {
        uint32_t object = reader->objects[number];
        if (object >= VISITED)
            continue;
        gcdump_node node = gcdump_node_at(file, number);
        uint64_t size =
            reader->is_ours && node.size == GCDUMP_MAX_SIZE ? cursor_u64(in) : node.size;
        add_references(reader, &node);
        if (node.children.failed || __builtin_add_overflow(bytes, size, &bytes))
            return fail(err, ERROR_BAD_INPUT, "its node %u is damaged", number);
        reader->tallies[node.type].bytes += size;
        if (!graph)
            continue;
        if (addresses)
            memcpy(&addresses[object], file->addresses.data + 8 * (size_t)number, 8);
        graph->labels[object] = reader->tallies[node.type].label;
        graph->sizes[graph->count++] = graph_pack_size(graph, size);
        cursor ahead = collections;
        if (ahead.left && cursor_u32(&ahead) == object) {
            heap_builder_set_items(reader->builder, cursor_u32(&ahead));
            collections = ahead;
        }
    }
    return true;
}

static bool add_totals(gcdump_reader *reader, error *err) {
    for (uint32_t type = 0; type < reader->file.type_count; type++) {
        const type_tally *tally = &reader->tallies[type];
        if (tally->count &&
            !heap_builder_add_objects(reader->builder, handle_of(type), tally->count, tally->bytes))
            return fail(err, ERROR_BAD_INPUT, "its objects are too many or too large for a heap");
    }
    return true;
}

static bool read_heap(gcdump_reader *reader, gcdump_wishes wishes, error *err) {
    const gcdump_sections *file = &reader->file;
    reader->is_ours = file->supplement.size > 0;
    reader->supplement = cursor_over(file->supplement);
    reader->tallies = must_alloc(((size_t)file->type_count + 1) * sizeof(type_tally));
    reader->objects = big_array_new(NULL, file->node_count, sizeof(uint32_t));
    if ((reader->is_ours && !read_state(reader, err)) || !number_objects(reader, err))
        return false;
    if (reader->is_ours)
        read_exact_names(reader);
    if (!name_types(reader, err))
        return false;
    if (wishes.keeps_graph && !(reader->graph = heap_builder_lend_graph(
                                    reader->builder, reader->object_count, reader->references)))
        return fail(err, ERROR_BAD_INPUT, "it has over a billion objects, which is the limit");
    if (reader->is_ours)
        read_exact_roots(reader);
    else
        find_roots(reader);
    if (!add_objects(reader, err))
        return false;
    if (reader->supplement.failed || reader->supplement.left)
        return fail(err, ERROR_BAD_INPUT, "the part that names its fields and roots is damaged");
    return add_totals(reader, err);
}

heap_builder *gcdump_read(span file, gcdump_wishes wishes, error *err) {
    gcdump_reader reader = {.builder = heap_builder_new(wishes.keeps_graph)};
    heap_builder_set_room(reader.builder, wishes.room);
    heap_builder_set_store(reader.builder, wishes.store);
    if (!gcdump_find_sections(file, &reader.file, err) || !read_heap(&reader, wishes, err)) {
        heap_builder_free(reader.builder);
        reader.builder = NULL;
    }
    free(reader.file.types);
    free(reader.tallies);
    free(reader.fields);
    big_array_free(reader.objects);
    buffer_free(&reader.text);
    buffer_free(&reader.other_text);
    return reader.builder;
}
