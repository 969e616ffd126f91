/* The least value over a sliding window, in fixed memory. The window is kept in slices, so it may
 * reach back further by one slice. */
#pragma once

#include <stdint.h>

#define SLIDING_MIN_SLICES 128

/* Zero is empty. */
typedef struct {
    struct {
        int64_t number; /* counts from 1 */
        double least;
    } slices[SLIDING_MIN_SLICES + 1];
} sliding_min;

/* Adds a value, and returns the least of the window that ends with it. */
double sliding_min_add(sliding_min *window, int64_t window_ns, int64_t time_ns, double value);
