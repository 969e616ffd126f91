#include "capture/nettrace/fake_walk.h"

#include "counters/gc_events.h"
#include "support/trace_builder.h"

#include <criterion/criterion.h>

/* In three regions, out of order. */
static uint64_t address_of(size_t object) {
    return (uint64_t)(3 - object / 7 % 3) << 30 | object << 10;
}

static void begin(buffer *payload, uint32_t index, uint32_t count) {
    buffer_truncate(payload, 0);
    buffer_add_u32(payload, index);
    buffer_add_u32(payload, count);
    buffer_add_u16(payload, 0);
}

static void emit_roots(const fake_heap *heap, walk_listener listener, void *context,
                       buffer *payload) {
    uint32_t roots = 0;
    uint32_t pairs = 0;
    for (size_t i = 0; i < heap->count; i++) {
        if (heap->held[i] == BY_STATIC) {
            buffer_truncate(payload, 0);
            buffer_add_u32(payload, 1);
            buffer_add_repeated(payload, 0, 18);
            buffer_add_u64(payload, address_of(i));
            buffer_add_repeated(payload, 0, 12);
            payload_add_text(payload, "Cache");
            listener(context, 38, payload);
        } else if (heap->held[i]) {
            begin(payload, roots++, 1);
            buffer_add_u64(payload, address_of(i));
            buffer_add_char(payload, heap->held[i] == BY_STACK ? 0 : 2);
            buffer_add_u32(payload, heap->held[i] == BY_STACK ? 0 : 2);
            buffer_add_u64(payload, 0);
            listener(context, 16, payload);
        }
        for (size_t value = 0; value < heap->count; value++) {
            if (!heap->depends[i][value])
                continue;
            begin(payload, pairs++, 1);
            buffer_add_u64(payload, address_of(i));
            buffer_add_u64(payload, address_of(value));
            buffer_add_u64(payload, 0);
            listener(context, 17, payload);
        }
    }
}

void heap_emit(const fake_heap *heap, walk_listener listener, void *context) {
    buffer payload = {0};
    emit_roots(heap, listener, context, &payload);
    for (uint32_t i = 0; i < heap->count; i++) {
        uint32_t references = 0;
        for (size_t other = 0; other < heap->count; other++)
            references += heap->refers[i][other];
        begin(&payload, i, 1);
        buffer_add_u64(&payload, address_of(i));
        buffer_add_u64(&payload, heap->sizes[i]);
        buffer_add_u64(&payload, 0x7000 + 8 * heap->types[i]);
        buffer_add_u64(&payload, references);
        listener(context, 18, &payload);
        begin(&payload, i, references);
        for (size_t other = 0; other < heap->count; other++) {
            if (!heap->refers[i][other])
                continue;
            buffer_add_u64(&payload, address_of(other));
            buffer_add_u32(&payload, 0);
        }
        listener(context, 19, &payload);
    }
    for (size_t type = 0; heap->names[type]; type++) {
        buffer_truncate(&payload, 0);
        buffer_add_u32(&payload, 1);
        buffer_add_u16(&payload, 0);
        buffer_add_u64(&payload, 0x7000 + 8 * type);
        buffer_add_repeated(&payload, 0, 17);
        payload_add_text(&payload, heap->names[type]);
        buffer_add_u32(&payload, 0);
        listener(context, 15, &payload);
    }
    begin(&payload, 1, 2);
    listener(context, 2, &payload);
    buffer_free(&payload);
}

void feed_walk(void *walk, uint32_t event_id, buffer *payload) {
    event_metadata kind = {.provider = (char[]){GC_PROVIDER}, .event_id = event_id};
    heap_walk_add(
        walk, &(nettrace_event){.metadata = &kind, .time_ns = 5, .payload = buffer_span(payload)},
        8);
}

heap_summary *summary_of(const fake_heap *heap) {
    heap_walk *walk = heap_walk_new(true);
    heap_emit(heap, feed_walk, walk);
    cr_assert(heap_walk_has_ended(walk));
    return heap_walk_finish(walk, (heap_ending){.saw_end_mark = true}, NULL);
}

fake_heap sample_heap(int orders) {
    static const char *const names[] = {"System.Collections.Generic.List`1[Shop.Order]",
                                        "Shop.Order", NULL};
    fake_heap heap = {.count = 1, .sizes = {32}, .held = {BY_STATIC}, .names = names};
    for (; orders > 0; orders--, heap.count++) {
        heap.types[heap.count] = 1;
        heap.sizes[heap.count] = 100;
        heap.refers[0][heap.count] = true;
    }
    return heap;
}

heap_summary *sample_summary(int orders) {
    fake_heap heap = sample_heap(orders);
    return summary_of(&heap);
}

const heap_type *type_named(const heap_summary *summary, const char *name) {
    for (size_t i = 0; i < summary->type_count; i++)
        if (strcmp(summary->types[i].name, name) == 0)
            return &summary->types[i];
    return NULL;
}
