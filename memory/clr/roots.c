#include "memory/clr/roots.h"

#include "base/memory.h"
#include "memory/clr/gc_heap.h"
#include "memory/clr/stack_roots.h"
#include "memory/clr/statics.h"

#include <stdlib.h>

enum {
    GC_HANDLE_MAP = 232, /* in GcDacVars */
    BUCKETS_IN_MAP = 10,
    MAX_HANDLE_MAPS = 16,
    MAX_HANDLE_TABLES = 1024,
    /* In a segment of a handle table. */
    BLOCK_KINDS = 1560,
    BLOCK_EXTRAS = 1680,
    KIND_ARRAYS = 1920, /* six bytes for each kind; then the next segment, and the table */
    BLOCKS = 4096,
    BLOCK_COUNT = 120,
    HANDLES_IN_BLOCK = 64,
};

enum {
    HANDLE_STRONG = 2,
    HANDLE_PINNED = 3,
    HANDLE_REFERENCE_COUNTED = 5,
    HANDLE_DEPENDENT = 6,
    HANDLE_ASYNC_PINNED = 7,
    HANDLE_SIZED = 8,
};

typedef struct {
    clr_runtime *clr;
    const clr_root_visitor *visitor;
    clr_thread_list threads;
    uint64_t budget; /* of words: lists that share their parts must not multiply the work */
    bool is_whole;
} root_finder;

static bool spend(root_finder *finder, uint64_t words) {
    bool has_enough = finder->budget >= words;
    finder->budget = has_enough ? finder->budget - words : 0;
    finder->is_whole &= has_enough;
    return has_enough;
}

static void offer(const root_finder *finder, uint64_t address, clr_root_kind kind,
                  const clr_field *field) {
    if (address)
        finder->visitor->on_root(finder->visitor->context, (clr_root){address, kind, field});
}

static void offer_static(root_finder *finder, const clr_field *field, const clr_thread *thread) {
    uint64_t slot = clr_static_address(finder->clr, field, thread);
    offer(finder, slot ? image_u64(finder->clr->space, slot) : 0, CLR_ROOT_STATIC, field);
}

static void find_statics(void *context, const clr_type *type) {
    root_finder *finder = context;
    clr_fields fields =
        clr_type_has_own_statics(type) ? clr_type_fields(finder->clr, type) : (clr_fields){0};
    for (size_t i = 0; i < fields.count && spend(finder, 1); i++) {
        const clr_field *field = &fields.items[i];
        if (field->element != ELEMENT_CLASS && field->element != ELEMENT_STRUCT)
            continue;
        if (field->kind == FIELD_STATIC)
            offer_static(finder, field, NULL);
        for (size_t k = 0;
             field->kind == FIELD_THREAD_STATIC && k < finder->threads.count && spend(finder, 1);
             k++)
            offer_static(finder, field, &finder->threads.items[k]);
    }
}

static void read_block(root_finder *finder, uint64_t segment, uint64_t block) {
    image *space = finder->clr->space;
    uint8_t kind = image_u8(space, segment + BLOCK_KINDS + block);
    bool is_pinned = kind == HANDLE_PINNED || kind == HANDLE_ASYNC_PINNED;
    bool is_root = is_pinned || kind == HANDLE_STRONG || kind == HANDLE_SIZED ||
                   kind == HANDLE_REFERENCE_COUNTED;
    uint64_t handles[HANDLES_IN_BLOCK];
    if ((!is_root && kind != HANDLE_DEPENDENT) || !spend(finder, HANDLES_IN_BLOCK))
        return;
    finder->is_whole &=
        image_read(space, segment + BLOCKS + block * sizeof handles, handles, sizeof handles);
    uint64_t extras =
        segment + BLOCKS + image_u8(space, segment + BLOCK_EXTRAS + block) * sizeof handles;
    for (size_t i = 0; i < HANDLES_IN_BLOCK; i++) {
        if (is_root)
            offer(finder, handles[i], is_pinned ? CLR_ROOT_PINNED : CLR_ROOT_HANDLE, NULL);
        else if (handles[i])
            finder->visitor->on_dependent(finder->visitor->context, handles[i],
                                          image_u64(space, extras + 8 * i));
    }
}

/* False if it is no table. */
static bool read_table(root_finder *finder, uint64_t table) {
    image *space = finder->clr->space;
    uint64_t link = KIND_ARRAYS + 6 * finder->clr->layout.handle_kinds;
    uint64_t segment = image_u64(space, table + finder->clr->layout.handle_segments);
    if (!table || image_u64(space, segment + link + 8) != table)
        return false;
    for (cycle_guard guard = {0}; segment; segment = image_u64(space, segment + link)) {
        if (image_u64(space, segment + link + 8) != table || !cycle_guard_passes(&guard, segment) ||
            !spend(finder, BLOCK_COUNT)) {
            finder->is_whole = false;
            break;
        }
        for (uint64_t block = 0; block < BLOCK_COUNT; block++)
            read_block(finder, segment, block);
    }
    return true;
}

/* The server GC has a table for each processor, and before .NET 11 does not say how many. */
static void find_handles(root_finder *finder) {
    image *space = finder->clr->space;
    uint64_t most = finder->clr->is_server_gc ? MAX_HANDLE_TABLES : 1;
    uint64_t map = image_u64(space, finder->clr->gc_variables + GC_HANDLE_MAP);
    bool has_any = false;
    for (int i = 0; map && i < MAX_HANDLE_MAPS; i++, map = image_u64(space, map + 8)) {
        for (uint64_t k = 0; k < BUCKETS_IN_MAP; k++) {
            uint64_t tables = image_u64(space, image_u64(space, image_u64(space, map) + 8 * k));
            for (uint64_t slot = 0;
                 tables && slot < most && read_table(finder, image_u64(space, tables + 8 * slot));
                 slot++)
                has_any = true;
        }
    }
    finder->is_whole &= has_any;
}

static void offer_finalizable(void *context, uint64_t object) {
    offer(context, object, CLR_ROOT_FINALIZER, NULL);
}

bool clr_each_root(clr_runtime *clr, const clr_root_visitor *visitor) {
    root_finder finder = {clr, visitor, clr_threads(clr), image_get_facts(clr->space)->size, true};
    clr_each_type(clr, find_statics, &finder);
    find_handles(&finder);
    clr_each_finalizable(clr, offer_finalizable, &finder);
    for (size_t i = 0; i < finder.threads.count; i++)
        offer(&finder, clr_thread_statics_holder(clr, &finder.threads.items[i]), CLR_ROOT_RUNTIME,
              NULL);
    finder.is_whole &= clr_each_stack_root(clr, &finder.threads, visitor);
    free(finder.threads.items);
    return finder.is_whole && finder.threads.is_whole;
}
