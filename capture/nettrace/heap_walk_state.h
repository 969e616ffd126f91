/* A walk as it came, by addresses. walk.c fills it, and resolve.c makes a graph of it. */
#pragma once

#include "analysis/heap/graph.h"
#include "capture/nettrace/heap_walk.h"

#include <uthash.h>

typedef struct {
    uint64_t handle;
    char *name; /* the runtime's; NULL until it comes */
    uint64_t count, bytes;
    uint32_t place; /* in the order of their coming */
    UT_hash_handle hh;
} walked_type;

/* The names of the roots that are no static fields. */
typedef enum {
    ROOT_HANDLE,
    ROOT_PINNED,
    ROOT_STACK,
    ROOT_FINALIZER,
    ROOT_RUNTIME,
    ROOT_UNKNOWN,
    ROOT_KINDS,
} root_kind;

typedef struct {
    uint64_t address;
    root_kind kind;
    char *field; /* of a static one; else NULL */
} walked_root;

typedef struct {
    uint64_t key, value;
} walked_pair;

#define RECENT_TYPES 256

struct heap_walk {
    bool keeps_graph;
    walked_type *types;
    walked_type *recent[RECENT_TYPES];

    uint64_t objects, bytes;
    uint64_t references, references_promised;
    size_t object_room, reference_room;
    uint64_t *addresses, *referred; /* of each object, and of each reference's target */
    heap_graph graph;               /* its types are places, and it has no targets yet */
    struct {
        walked_root *items;
        size_t count, capacity;
    } roots;
    struct {
        walked_pair *items;
        size_t count, capacity;
    } dependents; /* a value lives as long as its key */

    uint32_t next_index[4]; /* of each kind of numbered event */
    int64_t walked_ns, gc_ended_ns;
    bool is_past_walk, has_gap;
    const char *fault; /* what is wrong with it, if anything */
};

/* Takes the walk's arrays over. Names the roots in `summary`. */
heap_graph walk_resolve(heap_walk *walk, heap_summary *summary);
