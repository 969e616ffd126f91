/* The threads that the runtime knows. */
#pragma once

#include "memory/clr/runtime.h"

#define CLR_MAX_THREADS 100000

typedef struct {
    uint64_t address;            /* of the runtime's Thread */
    int os_id;                   /* in the target's pid namespace; 0 if unstarted or dead */
    const image_thread *state;   /* its registers; NULL if the image lacks them */
    uint64_t next_object, limit; /* its allocation context */
    uint64_t stack_low, stack_high;
    uint64_t last_thrown; /* an object, or 0 */
} clr_thread;

typedef struct {
    clr_thread *items;
    size_t count, capacity;
    bool is_whole;
} clr_thread_list;

/* The caller frees `items`. */
clr_thread_list clr_threads(clr_runtime *clr);
