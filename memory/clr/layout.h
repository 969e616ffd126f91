/* Where a release of the runtime keeps what we read: the offsets, in bytes, that differ between
 * releases. Those that never have are beside the code that uses them. 0 stands for unknown. */
#pragma once

#include "memory/clr/descriptor.h"

typedef struct {
    int major;
    image_machine machine;
    uint32_t
        store_before_gc; /* how many entries of g_dacTable the ThreadStore's is before the GC's */

    uint32_t first_thread; /* in the ThreadStore */
    uint32_t next_thread, os_id, stack_base, last_thrown, thread_statics;
    bool links_threads;     /* `first_thread` and `next_thread` lead to a Thread, not to its link */
    uint32_t thread_locals; /* the pointer to what holds the allocation context; 0 for the Thread */
    uint32_t allocation_context;

    uint32_t assemblies;                    /* in the AppDomain */
    uint32_t steps_to_module, to_module[2]; /* pointers to follow from an item of that list */
    uint32_t steps_to_base, to_base[4];     /* and from a Module to its PE image */
    uint32_t emitted_metadata, types, instantiations, static_storage; /* in a Module */
    uint32_t first_bucket;                                            /* in words */

    uint32_t handle_segments, handle_kinds;
} clr_layout;

/* The table for that release, with whatever the descriptor gives in place of its own offsets. False
 * if there is none. */
bool clr_layout_find(clr_layout *layout, int major, image_machine machine,
                     const clr_descriptor *descriptor);
