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
    bool is_in_gc;      /* the GC has declared its structures invalid */
    uint64_t variables; /* the address of the entry of g_dacTable that leads to the GC */
    uint64_t gc_variables, code_range_map, thread_store, finalizer_thread, app_domain;

    struct clr_module_cache *modules;
    struct clr_type_cache *types;
    struct clr_type_index *type_index;
} clr_runtime;

/* Borrows the image. A runtime whose layout is not known is refused, with ERROR_UNSUPPORTED. */
clr_runtime *clr_open(image *space, error *err);
/* Accepts NULL. */
void clr_close(clr_runtime *clr);
