/* Which pages a process holds of its own: anonymous and shared memory, resident or swapped out. */
#pragma once

#include "proc/process.h"
#include "proc/usage.h"

#define PAGE_GROUP_SIZE 512

typedef struct {
    uint64_t number; /* of its first page, divided by PAGE_GROUP_SIZE */
    uint64_t bits[PAGE_GROUP_SIZE / 64];
} page_group;

/* Zero is empty. */
typedef struct {
    page_group *items; /* in order */
    size_t count, capacity;
    uint64_t page_bytes;
} page_set;

/* It is called for each few MB, and false ends the reading. */
typedef struct {
    void *context;
    bool (*goes_on)(void *context);
} page_scan_hook;

/* Blocks. Free the set either way. */
bool held_pages_read(const process *target, address_range left_out, page_scan_hook hook,
                     page_set *held);

/* Pages go by their number: their address divided by `page_bytes`. */
bool page_set_has(const page_set *set, uint64_t page);
void page_set_remove(page_set *set, uint64_t page);
void page_set_intersect(page_set *set, const page_set *other);
void page_set_subtract(page_set *set, const page_set *other);
uint64_t page_group_count(const page_group *group);
/* The pages of `set` that `other` lacks. */
uint64_t page_set_count_missing(const page_set *set, const page_set *other);
void page_set_free(page_set *set);
