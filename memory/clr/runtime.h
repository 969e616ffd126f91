/* The CoreCLR in an image. Nothing read from it is trusted. What its parts return lives as long as
 * it does, unless they say otherwise. */
#pragma once

#include "base/error.h"
#include "memory/clr/layout.h"
#include "memory/image/image.h"

typedef struct {
    image *space;
    int major;
    clr_layout layout;
    uint64_t base; /* of libcoreclr.so, or of a single-file app */
    bool is_server_gc, has_regions;
    bool has_used_files; /* of this machine, for metadata that the dump lacks */
    bool is_in_gc;       /* the GC has declared its structures invalid */
    uint64_t gc_flag;    /* the address of the 32-bit variable that says so */
    uint64_t gc_variables, code_range_map, thread_store, finalizer_thread, app_domain;
    /* Borrowed. Arrays that grow with the heap go into files there; NULL keeps them in memory. */
    const char *array_folder;

    struct clr_descriptor *descriptor; /* NULL without one */
    struct clr_module_cache *modules;
    struct clr_type_cache *types;
    struct clr_type_index *type_index;
} clr_runtime;

/* Borrows the image. A runtime whose layout is not known is refused, with ERROR_UNSUPPORTED. */
clr_runtime *clr_open(image *space, error *err);
/* Sets the release and the addresses of its variables, with few reads. That is enough to measure
 * the heap, and needs no closing. */
bool clr_find_gc(clr_runtime *clr, image *space, error *err);
/* The address of the 32-bit variable that is not 0 while the GC moves objects, found with few
 * reads. 0 if the release is not known. */
uint64_t clr_find_gc_flag(image *space, error *err);
/* For a process that has not been dumped yet. Accepts 0, for a release that is not known. */
bool clr_check_release(int major, error *err);
/* Accepts NULL. */
void clr_close(clr_runtime *clr);

/* Notices a linked list that runs in a circle, within three times its length. Start it zeroed. */
typedef struct {
    uint64_t remembered, steps;
} cycle_guard;

static inline bool cycle_guard_passes(cycle_guard *guard, uint64_t node) {
    if (node == guard->remembered)
        return false;
    guard->steps++;
    if (!(guard->steps & (guard->steps - 1)))
        guard->remembered = node;
    return true;
}
