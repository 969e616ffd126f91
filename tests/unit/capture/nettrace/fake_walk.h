/* Fakes the events of a heap walk. */
#pragma once

#include "capture/nettrace/heap_walk.h"

#define FAKE_HEAP_MAX 64

/* Object i has the type `types[i]`, and the address address_of(i). */
typedef struct {
    size_t count;
    size_t types[FAKE_HEAP_MAX];
    uint64_t sizes[FAKE_HEAP_MAX];
    bool refers[FAKE_HEAP_MAX][FAKE_HEAP_MAX], depends[FAKE_HEAP_MAX][FAKE_HEAP_MAX];
    enum {
        NOT_HELD,
        BY_STATIC,
        BY_STACK,
        BY_WEAK_HANDLE,
    } held[FAKE_HEAP_MAX];
    const char *const *names; /* of the types; ends with NULL */
} fake_heap;

/* Calls back with each event, in the runtime's order. */
typedef void (*walk_listener)(void *context, uint32_t event_id, buffer *payload);
void heap_emit(const fake_heap *heap, walk_listener listener, void *context);
/* A walk_listener whose context is a heap_walk. */
void feed_walk(void *walk, uint32_t event_id, buffer *payload);

heap_summary *summary_of(const fake_heap *heap);
/* The static field Cache holds a List<Order> with this many orders of 100 bytes. */
fake_heap sample_heap(int orders);
heap_summary *sample_summary(int orders);
const heap_type *type_named(const heap_summary *summary, const char *name);
