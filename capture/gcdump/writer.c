#include "capture/gcdump/writer.h"

#include "base/memory.h"
#include "capture/gcdump/format.h"
#include "capture/gcdump/names.h"

#include <inttypes.h>
#include <stdlib.h>

/* The format gives the nodes' length in 31 bits, and places in the file in 32. */
#define GCDUMP_MAX_NODE_BYTES INT32_MAX
#define GCDUMP_MAX_FILE_BYTES (UINT32_MAX - 64)

enum {
    PIECE_BYTES = 1 << 16,
    /* The nodes begin with one of type 0 that stands for all that are undefined. */
    UNDEFINED_NODE_BYTES = 2,
    FLOAT_ONE = 0x3f800000,
};

typedef struct {
    uint32_t *items;
    size_t count, capacity;
} node_list;

/* Nodes are the objects, and then the root nodes: the groups, and one for each static. Types are
 * UNDEFINED, the heap's, and then one for each root node. */
typedef struct {
    const heap_contents *heap;
    const heap_graph *graph;
    gcdump_sink sink;
    buffer piece;
    uint64_t sent;
    int32_t *type_sizes; /* of its first instance: only other sizes are in the nodes */
    node_list *children; /* by root node */
    uint32_t root_nodes;
} gcdump_writer;

typedef struct {
    int32_t type, size; /* no size if that is the type's */
    bool has_size;
    const uint32_t *children;
    uint32_t child_count;
} node;

static uint64_t place_of(const gcdump_writer *writer) {
    return writer->sent + writer->piece.size;
}

static void send_piece(gcdump_writer *writer) {
    writer->sent += writer->piece.size;
    if (writer->sent <= UINT32_MAX)
        writer->sink.take(writer->sink.context, &writer->piece);
    buffer_truncate(&writer->piece, 0);
}

/* Where to add the next few bytes. */
static inline buffer *next(gcdump_writer *writer) {
    if (writer->piece.size >= PIECE_BYTES)
        send_piece(writer);
    return &writer->piece;
}

static void add_tag(gcdump_writer *writer, int tag) {
    buffer_add_char(next(writer), (char)tag);
}

static int32_t size_in_node(const heap_graph *graph, uint32_t object) {
    uint64_t size = graph_size_of(graph, object);
    return size < GCDUMP_MAX_SIZE ? (int32_t)size : GCDUMP_MAX_SIZE;
}

static root_group group_of(const heap_root *root) {
    static const root_group groups[] = {
        [ROOT_HANDLE] = GROUP_STRONG_HANDLES,  [ROOT_PINNED] = GROUP_PINNING_HANDLES,
        [ROOT_STACK] = GROUP_LOCALS,           [ROOT_FINALIZER] = GROUP_FINALIZER,
        [ROOT_RUNTIME] = GROUP_OTHER_HANDLES,  [ROOT_UNKNOWN] = GROUP_OTHER_HANDLES,
        [ROOT_STACK_WORD] = GROUP_STACK_WORDS, [ROOT_STATIC] = GROUP_STATICS};
    return root->is_per_thread ? GROUP_THREAD_STATICS : groups[root->kind];
}

static void add_child(gcdump_writer *writer, uint32_t root_node, uint32_t child) {
    *(uint32_t *)ARRAY_PUSH(&writer->children[root_node]) = child;
}

static void plan_roots(gcdump_writer *writer) {
    const heap_graph *graph = writer->graph;
    const heap_summary *summary = writer->heap->summary;
    writer->root_nodes = (uint32_t)(GROUP_COUNT + summary->root_count - ROOT_STATIC);
    writer->children = must_alloc(writer->root_nodes * sizeof(node_list));
    for (size_t i = 0; i < graph->root_count; i++) {
        const graph_root *root = &graph->roots[i];
        uint32_t parent = group_of(&summary->roots[root->name]);
        if (root->name >= ROOT_STATIC) {
            uint32_t own = GROUP_COUNT + root->name - ROOT_STATIC;
            if (!writer->children[own].count)
                add_child(writer, parent, graph->count + own);
            parent = own;
        }
        add_child(writer, parent, root->object);
    }
    for (uint32_t group = GROUP_ALL + 1; group < GROUP_COUNT; group++)
        add_child(writer, gcdump_groups[group].parent, graph->count + group);
}

static void plan_sizes(gcdump_writer *writer) {
    const heap_graph *graph = writer->graph;
    writer->type_sizes = must_alloc((writer->heap->type_count + 1) * sizeof(int32_t));
    for (uint32_t object = graph->count; object--;)
        writer->type_sizes[graph->labels[object]] = size_in_node(graph, object);
}

static inline node node_at(const gcdump_writer *writer, uint32_t number) {
    const heap_graph *graph = writer->graph;
    if (number >= graph->count) {
        const node_list *children = &writer->children[number - graph->count];
        return (node){.type = (int32_t)(1 + writer->heap->type_count + number - graph->count),
                      .children = children->items,
                      .child_count = (uint32_t)children->count};
    }
    int32_t size = size_in_node(graph, number);
    return (node){1 + (int32_t)graph->labels[number], size,
                  size != writer->type_sizes[graph->labels[number]],
                  graph->targets + graph->first_target[number],
                  graph->first_target[number + 1] - graph->first_target[number]};
}

static uint64_t measure_node(const gcdump_writer *writer, uint32_t number) {
    node found = node_at(writer, number);
    uint64_t bytes = gcdump_number_size(found.type * 2 + found.has_size) +
                     (found.has_size ? gcdump_number_size(found.size) : 0) +
                     gcdump_number_size((int32_t)found.child_count);
    for (uint32_t i = 0; i < found.child_count; i++)
        bytes += gcdump_number_size((int32_t)(found.children[i] - number));
    return bytes;
}

static void add_node(gcdump_writer *writer, uint32_t number) {
    node found = node_at(writer, number);
    gcdump_add_number(next(writer), found.type * 2 + found.has_size);
    if (found.has_size)
        gcdump_add_number(next(writer), found.size);
    gcdump_add_number(next(writer), (int32_t)found.child_count);
    for (uint32_t i = 0; i < found.child_count; i++)
        gcdump_add_number(next(writer), (int32_t)(found.children[i] - number));
}

static void begin_object(gcdump_writer *writer, const char *class, uint32_t version,
                         uint32_t oldest_reader) {
    add_tag(writer, TAG_BEGIN_OBJECT);
    add_tag(writer, TAG_BEGIN_OBJECT);
    add_tag(writer, TAG_NULL);
    buffer_add_u32(next(writer), version);
    buffer_add_u32(next(writer), oldest_reader);
    gcdump_add_string(next(writer), class);
    add_tag(writer, TAG_END_OBJECT);
}

static void add_type(gcdump_writer *writer, const char *name, int32_t size) {
    gcdump_add_string(next(writer), name);
    buffer_add_u32(next(writer), (uint32_t)size);
    gcdump_add_string(next(writer), NULL); /* its module */
}

static void add_type_name(buffer *out, const source_type *type) {
    if (type->name)
        gcdump_add_name(out, type->name);
    else
        buffer_printf(out, "Type(0x%" PRIx64 ")", type->handle);
}

/* Where the class is not known, the object's own type stands for it, as in dotnet-gcdump. */
static void add_static_name(buffer *out, const gcdump_writer *writer, uint32_t root_node) {
    const source_static *field = &writer->heap->statics[root_node - GROUP_COUNT];
    const node_list *objects = &writer->children[root_node];
    buffer_add_text(out, GCDUMP_STATIC_PREFIX);
    if (field->owner)
        gcdump_add_name(out, field->owner);
    else if (objects->count)
        add_type_name(out, &writer->heap->types[writer->graph->labels[objects->items[0]]]);
    buffer_printf(out, ".%s]", field->field);
}

static void add_types(gcdump_writer *writer) {
    size_t count = writer->heap->type_count;
    buffer name = {0};
    buffer_add_u32(next(writer), (uint32_t)(1 + count + writer->root_nodes));
    add_type(writer, "UNDEFINED", 0);
    for (size_t i = 0; i < count + writer->root_nodes; i++) {
        buffer_truncate(&name, 0);
        if (i < count)
            add_type_name(&name, &writer->heap->types[i]);
        else if (i - count < GROUP_COUNT)
            buffer_add_text(&name, gcdump_groups[i - count].name);
        else
            add_static_name(&name, writer, (uint32_t)(i - count));
        add_type(writer, buffer_text(&name), i < count ? writer->type_sizes[i] : 0);
    }
    buffer_free(&name);
}

static bool add_graph(gcdump_writer *writer) {
    uint32_t objects = writer->graph->count;
    uint32_t nodes = objects + writer->root_nodes;
    begin_object(writer, GCDUMP_GRAPH_CLASS, 1, 0);
    buffer_add_u64(next(writer), writer->heap->summary->bytes);
    buffer_add_u32(next(writer), objects + GROUP_ALL);
    add_types(writer);

    uint64_t place = UNDEFINED_NODE_BYTES;
    buffer_add_u32(next(writer), nodes);
    for (uint32_t number = 0; number < nodes && place <= GCDUMP_MAX_NODE_BYTES; number++) {
        buffer_add_u32(next(writer), (uint32_t)place);
        place += measure_node(writer, number);
    }
    if (place > GCDUMP_MAX_NODE_BYTES)
        return false;
    buffer_add_u32(next(writer), (uint32_t)place);
    buffer_add_repeated(next(writer), 0, UNDEFINED_NODE_BYTES);
    for (uint32_t number = 0; number < nodes; number++)
        add_node(writer, number);

    buffer_add_u32(next(writer), nodes);
    for (uint32_t number = 0; number < nodes; number++)
        buffer_add_u64(next(writer), number < objects ? writer->heap->addresses[number] : 0);
    add_tag(writer, TAG_BYTE);
    add_tag(writer, true); /* addresses have 64 bits */
    add_tag(writer, TAG_END_OBJECT);
    return true;
}

/* What GCHeapDump has after its graph. Returns the place that its one forward reference means. */
static uint64_t add_dump_fields(gcdump_writer *writer) {
    const heap_summary *summary = writer->heap->summary;
    buffer log = {0};
    if (summary->gap != HEAP_WHOLE)
        buffer_printf(&log, "This snapshot is incomplete: %s", summary->shortfall);
    add_tag(writer, true);                   /* 64 bits, again */
    buffer_add_u32(next(writer), FLOAT_ONE); /* counts and sizes are not sampled */
    buffer_add_u32(next(writer), FLOAT_ONE);
    add_tag(writer, TAG_NULL); /* JavaScript's heap */
    add_tag(writer, TAG_NULL); /* the GC's segments */
    gcdump_add_string(next(writer), log.data);
    buffer_free(&log);
    buffer_add_u64(next(writer), 0);       /* the time */
    gcdump_add_string(next(writer), NULL); /* the machine */
    gcdump_add_string(next(writer), NULL); /* the process */
    /* Its id, commit and working set, and a count of sampling factors. */
    buffer_add_repeated(next(writer), 0, 4 + 8 + 8 + 4);
    add_tag(writer, TAG_SKIP_REGION);
    buffer_add_u32(next(writer), 0);
    add_tag(writer, TAG_NULL); /* COM objects */
    uint64_t region_end = place_of(writer);
    add_tag(writer, TAG_STRING);
    gcdump_add_string(next(writer), "clrwatch");
    add_tag(writer, TAG_END_OBJECT);
    return region_end;
}

static void add_exact_roots(gcdump_writer *writer) {
    const heap_graph *graph = writer->graph;
    buffer_add_u32(next(writer), (uint32_t)graph->root_count);
    for (size_t i = 0; i < graph->root_count; i++) {
        graph_root root = graph->roots[i];
        add_tag(writer, (int)group_of(&writer->heap->summary->roots[root.name]));
        buffer_add_u32(next(writer), root.object);
        if (root.name < ROOT_STATIC)
            continue;
        gcdump_add_string(next(writer), writer->heap->statics[root.name - ROOT_STATIC].owner);
        gcdump_add_string(next(writer), writer->heap->statics[root.name - ROOT_STATIC].field);
    }
}

static void add_object_details(gcdump_writer *writer) {
    const heap_contents *heap = writer->heap;
    const heap_graph *graph = writer->graph;
    bool has_fields = heap->summary->field_names.count > 0;
    buffer_add_u32(next(writer), (uint32_t)heap->collections);
    for (size_t i = 0; i < heap->collections; i++) {
        buffer_add_u32(next(writer), heap->item_counts[i].object);
        buffer_add_u32(next(writer), heap->item_counts[i].count);
    }
    for (uint32_t object = 0; object < graph->count; object++) {
        if (size_in_node(graph, object) == GCDUMP_MAX_SIZE)
            buffer_add_u64(next(writer), graph_size_of(graph, object));
        for (uint32_t edge = graph->first_target[object];
             has_fields && edge < graph->first_target[object + 1]; edge++)
            gcdump_add_number(next(writer),
                              graph->fields ? (int32_t)graph->fields[edge] : NO_FIELD);
    }
}

/* It follows the last object, where other readers never look. A tagged field of ours could be taken
 * for one that a later GCHeapDump adds. */
static void add_supplement(gcdump_writer *writer) {
    const heap_contents *heap = writer->heap;
    const interned *fields = &heap->summary->field_names;
    uint64_t start = place_of(writer);
    buffer_add_u32(next(writer), GCDUMP_SUPPLEMENT_VERSION);
    add_tag(writer, (int)heap->summary->gap);
    gcdump_add_string(next(writer), heap->summary->shortfall);
    buffer_add_u32(next(writer), writer->graph->count);
    buffer_add_u32(next(writer), (uint32_t)heap->type_count);
    for (size_t i = 0; i < heap->type_count; i++) {
        gcdump_add_string(next(writer), heap->types[i].name);
        buffer_add_u64(next(writer), heap->types[i].module);
    }
    buffer_add_u32(next(writer), (uint32_t)fields->count);
    for (uint32_t i = 0; i < fields->count; i++)
        gcdump_add_string(next(writer), interned_text(fields, i));
    add_exact_roots(writer);
    add_object_details(writer);
    buffer_add_u32(next(writer), (uint32_t)start);
    buffer_add_text(next(writer), GCDUMP_SUPPLEMENT_MARK);
}

static bool add_file(gcdump_writer *writer) {
    gcdump_add_string(next(writer), GCDUMP_SIGNATURE);
    begin_object(writer, GCDUMP_DUMP_CLASS, 10, 8);
    if (!add_graph(writer))
        return false;
    uint64_t region_end = add_dump_fields(writer);
    add_tag(writer, TAG_END_OBJECT); /* of all objects */
    add_supplement(writer);
    uint64_t table = place_of(writer);
    if (table > GCDUMP_MAX_FILE_BYTES)
        return false;
    buffer_add_u32(next(writer), 1);
    buffer_add_u32(next(writer), (uint32_t)region_end);
    uint64_t trailer = place_of(writer);
    buffer_add_u32(next(writer), (uint32_t)table);
    buffer_add_u32(next(writer), (uint32_t)trailer);
    send_piece(writer);
    return true;
}

bool gcdump_write(const heap_contents *heap, gcdump_sink sink, error *err) {
    gcdump_writer writer = {.heap = heap, .graph = heap->graph, .sink = sink};
    plan_roots(&writer);
    plan_sizes(&writer);
    bool fits = add_file(&writer);
    for (uint32_t i = 0; i < writer.root_nodes; i++)
        free(writer.children[i].items);
    free(writer.children);
    free(writer.type_sizes);
    buffer_free(&writer.piece);
    return fits ||
           fail(err, ERROR_UNSUPPORTED,
                "the heap has too many objects and references for a .gcdump") ||
           with_remedy(err, "keep a dump, which 'clrwatch heap' reads too");
}
