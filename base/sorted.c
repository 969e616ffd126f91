#include "base/sorted.h"

#include <stdlib.h>

static int by_key(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void sorted_sort(void *items, size_t count, size_t item_size) {
    if (count)
        qsort(items, count, item_size, by_key);
}
