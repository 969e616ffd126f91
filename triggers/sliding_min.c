#include "triggers/sliding_min.h"

#include <math.h>

double sliding_min_add(sliding_min *window, int64_t window_ns, int64_t time_ns, double value) {
    int64_t number = (time_ns > 0 ? time_ns : 0) / (window_ns / SLIDING_MIN_SLICES + 1) + 1;
    int64_t own = number % (SLIDING_MIN_SLICES + 1);
    if (window->slices[own].number != number || value < window->slices[own].least) {
        window->slices[own].number = number;
        window->slices[own].least = value;
    }
    double least = value;
    for (int i = 0; i <= SLIDING_MIN_SLICES; i++)
        if (window->slices[i].number && number - window->slices[i].number <= SLIDING_MIN_SLICES)
            least = fmin(least, window->slices[i].least);
    return least;
}
