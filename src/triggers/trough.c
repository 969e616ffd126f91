#include "triggers/trough.h"

#include <math.h>

double trough_add(trough *window, int64_t window_ns, int64_t time_ns, double value) {
    int64_t number = (time_ns > 0 ? time_ns : 0) / (window_ns / TROUGH_SLICES + 1) + 1;
    int64_t own = number % (TROUGH_SLICES + 1);
    if (window->slices[own].number != number || value < window->slices[own].least) {
        window->slices[own].number = number;
        window->slices[own].least = value;
    }
    double least = value;
    for (int i = 0; i <= TROUGH_SLICES; i++)
        if (window->slices[i].number && number - window->slices[i].number <= TROUGH_SLICES)
            least = fmin(least, window->slices[i].least);
    return least;
}
