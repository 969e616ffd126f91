/* The objects that the roots reach: what a GC would keep, and what stale words on a stack seem to
 * hold. It takes 1/21 of the heap's size, in the runtime's `array_folder` if it has one. */
#pragma once

#include "memory/clr/gc_heap.h"
#include "memory/clr/roots.h"

#include <stdatomic.h>

/* A reference that lies in no object. */
typedef struct {
    uint64_t from, to;
    const clr_field
        *field; /* a static of a type that can be unloaded; NULL for a dependent handle */
} clr_link;

typedef struct {
    clr_walk_result walk;
    bool lacks_roots;
    uint64_t unread_objects;  /* whose references could not all be read */
    uint64_t lost_references; /* that lead to no object */
    uint64_t objects, references;
    struct {
        clr_root *items; /* each at the start of an object */
        size_t count, capacity;
    } roots;
    struct {
        clr_link *items; /* by `from` */
        size_t count, capacity;
    } links;
    struct clr_object_map *map;
} clr_reachable;

/* `percent`, if given, follows it from 0 to `most_percent`. */
clr_reachable *clr_find_reachable(clr_runtime *clr, atomic_int *percent, int most_percent);
void clr_reachable_free(clr_reachable *reachable);

bool clr_is_reachable(const clr_reachable *reachable, uint64_t address);
/* Gives each object's place among the reachable ones, in order of address, or else UINT32_MAX. It
 * is quickest for hundreds at once. */
void clr_number_objects(const clr_reachable *reachable, const uint64_t *addresses, size_t count,
                        uint32_t *numbers);
/* In order of address. */
void clr_each_reachable(const clr_reachable *reachable, clr_object_visitor visit, void *context);
/* The LoaderAllocator object that each instance of the type keeps alive; 0 for a type that cannot
 * be unloaded. */
uint64_t clr_keeper_of(const clr_reachable *reachable, const clr_type *type);

/* Appends why objects may be missing, if they may be, and returns whether it did. */
bool clr_add_reachable_shortfall(buffer *out, const clr_reachable *reachable);
