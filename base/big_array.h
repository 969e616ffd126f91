/* Arrays of many megabytes, in memory or else in a file of their own that has no name. The kernel
 * can write such a file's pages out and drop them, even where there is no swap. */
#pragma once

#include <stddef.h>

/* Zeroed; pages cost no memory until they are used. With `folder` NULL, for a small array, and
 * where that folder has no room, it is in memory. */
void *big_array_new(const char *folder, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
/* New items are not zeroed. `items` may be NULL. */
void *big_array_resize(const char *folder, void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
/* Accepts NULL. */
void big_array_free(void *items);
