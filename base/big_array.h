/* Arrays of many megabytes, in memory or else in a file of their own that has no name. The kernel
 * can write such a file's pages out and drop them, even where there is no swap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed; pages cost no memory until they are used. With `folder` NULL, for a small array, and
 * where that folder has no room, it is in memory. */
void *big_array_new(const char *folder, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
/* New items are not zeroed. `items` may be NULL. */
void *big_array_resize(const char *folder, void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
/* Returns `items` with room for `count` items. New ones are not zeroed. */
void *big_array_reserve(const char *folder, void *items, size_t *capacity, size_t count,
                        size_t item_size) __attribute__((returns_nonnull));
/* Accepts NULL. */
void big_array_free(void *items);

/* Appends an item to a struct with `items`, `count` and `capacity`; yields its address. */
#define BIG_ARRAY_PUSH(folder, array)                                                              \
    ((array)->items = big_array_reserve(folder, (array)->items, &(array)->capacity,                \
                                        (array)->count + 1, sizeof *(array)->items),               \
     &(array)->items[(array)->count++])

/* As file_drop_pages, for each array that is in a file. Another thread may be using them.
 * False, with nothing done, if that thread is just then making, resizing or freeing one. */
bool big_array_drop_pages(bool reads_ahead);
