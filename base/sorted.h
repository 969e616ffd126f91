/* Arrays of structs that begin with a uint64_t, such as an address, and are ordered by it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Accepts NULL with a count of 0. */
void sorted_sort(void *items, size_t count, size_t item_size);

/* How many items have a key of at most `key`. */
static inline size_t sorted_count_up_to(const void *items, size_t count, size_t item_size,
                                        uint64_t key) {
    size_t below = 0;
    while (count) {
        size_t half = count / 2;
        const uint64_t *middle = (const void *)((const char *)items + (below + half) * item_size);
        below += *middle <= key ? count - half : 0;
        count = half;
    }
    return below;
}

/* For a struct with `items` and `count`. */
#define SORTED_SORT(array) sorted_sort((array)->items, (array)->count, sizeof *(array)->items)
#define SORTED_COUNT_UP_TO(array, key)                                                             \
    sorted_count_up_to((array)->items, (array)->count, sizeof *(array)->items, key)
