#include "capture/nettrace/heap_walk_state.h"

#include "base/memory.h"
#include "base/utf16.h"
#include "counters/gc_events.h"

#include <stdlib.h>

enum {
    GC_END = 2,
    BULK_TYPE = 15,
    BULK_ROOT = 16,
    BULK_DEPENDENT = 17,
    BULK_NODE = 18,
    BULK_EDGE = 19,
    BULK_STATIC = 38,

    ROOT_IS_PINNING = 1,
    ROOT_IS_WEAK = 2,
};
/* Sums of sizes then fit, whatever a file claims. */
#define MAX_HEAP_BYTES (UINT64_C(1) << 60)

heap_walk *heap_walk_new(bool keeps_graph) {
    heap_walk *walk = must_alloc(sizeof *walk);
    walk->keeps_graph = keeps_graph;
    return walk;
}

void heap_walk_free(heap_walk *walk) {
    if (!walk)
        return;
    walked_type *next = walk->types;
    HASH_CLEAR(hh, walk->types);
    for (walked_type *type = next; type; type = next) {
        next = type->hh.next;
        free(type->name);
        free(type);
    }
    for (size_t i = 0; i < walk->roots.count; i++)
        free(walk->roots.items[i].field);
    free(walk->roots.items);
    free(walk->dependents.items);
    free(walk->addresses);
    free(walk->referred);
    graph_free(&walk->graph);
    free(walk);
}

static uint64_t read_pointer(cursor *in, uint32_t size) {
    return size == 8 ? cursor_u64(in) : cursor_u32(in);
}

static char *read_name(cursor *in) {
    span name = cursor_utf16z(in);
    name.size = name.size < 2 * (size_t)HEAP_MAX_NAME ? name.size : 2 * (size_t)HEAP_MAX_NAME;
    return utf16_to_text(name);
}

/* NULL past the limit. */
static walked_type *find_type(heap_walk *walk, uint64_t handle) {
    walked_type **recent = &walk->recent[(handle >> 3) % RECENT_TYPES];
    if (*recent && (*recent)->handle == handle)
        return *recent;
    walked_type *type = NULL;
    HASH_FIND(hh, walk->types, &handle, sizeof handle, type);
    if (!type && HASH_COUNT(walk->types) < HEAP_MAX_TYPES) {
        type = must_alloc(sizeof *type);
        *type = (walked_type){.handle = handle, .place = HASH_COUNT(walk->types)};
        HASH_ADD(hh, walk->types, handle, sizeof handle, type);
    }
    if (!type)
        walk->fault = "it has over a million types, which is the limit";
    return *recent = type;
}

static void read_types(heap_walk *walk, cursor *in) {
    uint32_t count = cursor_u32(in);
    for (cursor_u16(in); count && !in->failed; count--) {
        uint64_t handle = cursor_u64(in);
        cursor_take(in, 17); /* module, token, flags, kind of element */
        char *name = read_name(in);
        cursor_take(in, (size_t)cursor_u32(in) * 8);
        walked_type *type = in->failed || !name[0] ? NULL : find_type(walk, handle);
        if (type && !type->name)
            type->name = name;
        else
            free(name);
    }
}

static size_t room_for(size_t count) {
    return count + count / 2 + 1024;
}

static void read_nodes(heap_walk *walk, cursor *in, uint32_t count, uint32_t pointer_size) {
    heap_graph *graph = &walk->graph;
    if (walk->keeps_graph && walk->objects + count >= walk->object_room) {
        size_t room = walk->object_room = room_for(walk->objects + count);
        walk->addresses = graph_resize(walk->addresses, room, sizeof(uint64_t));
        graph->sizes = graph_resize(graph->sizes, room, sizeof(uint64_t));
        graph->types = graph_resize(graph->types, room, sizeof(uint32_t));
        graph->first_target = graph_resize(graph->first_target, room, sizeof(uint32_t));
    }
    for (; count; count--) {
        uint64_t address = read_pointer(in, pointer_size);
        uint64_t size = cursor_u64(in);
        walked_type *type = find_type(walk, cursor_u64(in));
        uint64_t references = cursor_u64(in);
        if (size > MAX_HEAP_BYTES - walk->bytes ||
            references > HEAP_MAX_REFERENCES - walk->references_promised ||
            walk->objects == HEAP_MAX_OBJECTS)
            walk->fault =
                "it has over a billion objects or four billion references, which is the limit";
        if (walk->fault || !type)
            return;
        if (walk->keeps_graph) {
            walk->addresses[walk->objects] = address;
            graph->sizes[walk->objects] = size;
            graph->types[walk->objects] = type->place;
            graph->first_target[walk->objects] = (uint32_t)walk->references_promised;
        }
        type->count++;
        type->bytes += size;
        walk->objects++;
        walk->bytes += size;
        walk->references_promised += references;
    }
}

static void read_edges(heap_walk *walk, cursor *in, uint32_t count, uint32_t pointer_size) {
    if (walk->keeps_graph && walk->references + count > walk->reference_room) {
        walk->reference_room = room_for(walk->references + count);
        walk->referred = graph_resize(walk->referred, walk->reference_room, sizeof(uint64_t));
    }
    for (uint32_t i = 0; i < count && walk->keeps_graph; i++) {
        walk->referred[walk->references + i] = read_pointer(in, pointer_size);
        cursor_u32(in);
    }
    walk->references += count;
}

static void read_roots(heap_walk *walk, cursor *in, uint32_t count, uint32_t pointer_size) {
    static const root_kind kinds[] = {ROOT_STACK, ROOT_FINALIZER, ROOT_HANDLE};
    for (; count && walk->keeps_graph; count--) {
        uint64_t address = read_pointer(in, pointer_size);
        uint8_t code = cursor_u8(in);
        uint32_t flags = cursor_u32(in);
        read_pointer(in, pointer_size);
        root_kind kind = code < ARRAY_LEN(kinds) ? kinds[code] : ROOT_RUNTIME;
        if (!(flags & ROOT_IS_WEAK))
            *(walked_root *)ARRAY_PUSH(&walk->roots) = (walked_root){
                address, kind == ROOT_HANDLE && (flags & ROOT_IS_PINNING) ? ROOT_PINNED : kind,
                NULL};
    }
}

static void read_dependents(heap_walk *walk, cursor *in, uint32_t count, uint32_t pointer_size) {
    for (; count && walk->keeps_graph; count--) {
        walked_pair *pair = ARRAY_PUSH(&walk->dependents);
        pair->key = read_pointer(in, pointer_size);
        pair->value = read_pointer(in, pointer_size);
        read_pointer(in, pointer_size);
    }
}

static void read_statics(heap_walk *walk, cursor *in) {
    uint32_t count = cursor_u32(in);
    for (cursor_take(in, 10); count && !in->failed && walk->keeps_graph; count--) {
        cursor_u64(in);
        uint64_t address = cursor_u64(in);
        cursor_take(in, 12); /* the object's type, flags */
        *(walked_root *)ARRAY_PUSH(&walk->roots) =
            (walked_root){address, ROOT_RUNTIME, read_name(in)};
    }
}

/* These four count their events, so a second walk shows as a count that starts again. */
static void read_numbered(heap_walk *walk, cursor *in, uint32_t id, uint32_t pointer_size) {
    static const struct {
        void (*read)(heap_walk *walk, cursor *in, uint32_t count, uint32_t pointer_size);
        uint32_t pointers, other_bytes;
    } kinds[] = {
        {read_roots, 2, 5}, {read_dependents, 3, 0}, {read_nodes, 1, 24}, {read_edges, 1, 4}};
    size_t kind = id - BULK_ROOT;
    uint32_t index = cursor_u32(in);
    uint32_t count = cursor_u32(in);
    cursor_u16(in);
    if (count > in->left / (kinds[kind].pointers * pointer_size + kinds[kind].other_bytes))
        cursor_fail(in);
    walk->is_past_walk = index < walk->next_index[kind];
    if (in->failed || walk->is_past_walk)
        return;
    walk->has_gap |= index != walk->next_index[kind];
    walk->next_index[kind] = index + 1;
    kinds[kind].read(walk, in, count, pointer_size);
}

void heap_walk_add(heap_walk *walk, const nettrace_event *event, uint32_t pointer_size) {
    uint32_t id = event->metadata->event_id;
    cursor in = cursor_over(event->payload);
    if (walk->fault || strcmp(event->metadata->provider, GC_PROVIDER) != 0)
        return;
    /* Static fields come first in a walk. */
    walk->is_past_walk |= id == BULK_STATIC && walk->objects;
    if (id == GC_END) {
        walk->gc_ended_ns = event->time_ns > walk->gc_ended_ns ? event->time_ns : walk->gc_ended_ns;
    } else if (id == BULK_TYPE) {
        read_types(walk, &in);
    } else if (id == BULK_STATIC && !walk->is_past_walk) {
        read_statics(walk, &in);
    } else if (id >= BULK_ROOT && id <= BULK_EDGE && !walk->is_past_walk) {
        read_numbered(walk, &in, id, pointer_size);
        walk->walked_ns = walk->is_past_walk ? walk->walked_ns : event->time_ns;
    }
    if (in.failed)
        walk->fault = "one of its events is malformed";
}

uint64_t heap_walk_objects(const heap_walk *walk) {
    return walk->objects;
}

/* Another thread's events may overtake the walk's, so the references must all be in too. */
bool heap_walk_has_ended(const heap_walk *walk) {
    return walk->fault || walk->is_past_walk ||
           (walk->objects && walk->gc_ended_ns >= walk->walked_ns &&
            walk->references >= walk->references_promised);
}
