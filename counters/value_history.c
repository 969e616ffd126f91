#include "counters/value_history.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Plain comparisons: fmin and fmax are calls, and this runs for every sample of a recording. */
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

static void merge_into(history_point *earlier, const history_point *later) {
    double count = (double)earlier->count + later->count;
    earlier->mean =
        (float)(((double)earlier->mean * earlier->count + (double)later->mean * later->count) /
                count);
    earlier->count = (uint32_t)LESSER(count, UINT32_MAX);
    earlier->least = LESSER(earlier->least, later->least);
    earlier->most = GREATER(earlier->most, later->most);
    earlier->last_ns = later->last_ns;
}

/* Merges neighbours while a point spans at most `share` of its age. Age is capped at a quarter of
 * the run, so that a chart is as fine at its start as in its middle. Returns how many points
 * remain. */
static size_t thin(value_history *values, double share, bool apply) {
    history_point *points = values->items;
    int64_t now_ns = points[values->count - 1].last_ns;
    int64_t oldest_age = (now_ns - points[0].first_ns) / 4;
    int64_t first_ns = points[0].first_ns;
    size_t kept = 1;
    for (size_t i = 1; i < values->count; i++) {
        double age = (double)LESSER(now_ns - points[i].last_ns, oldest_age);
        bool merges = (double)(points[i].last_ns - first_ns) <= age * share;
        if (!merges) {
            first_ns = points[i].first_ns;
            kept++;
        }
        if (apply && merges)
            merge_into(&points[kept - 1], &points[i]);
        else if (apply)
            points[kept - 1] = points[i];
    }
    return kept;
}

static void make_room(value_history *values) {
    /* The share that was enough last time is a good first guess. */
    double share = GREATER(4.0 / (double)values->count, values->thinned_by / 1.5);
    while (thin(values, share, false) > values->count * 3 / 4)
        share *= 1.5;
    values->count = thin(values, share, true);
    values->thinned_by = share;
}

void value_history_add(value_history *values, size_t max_points, int64_t time_ns, double value) {
    if (values->count && time_ns < values->items[values->count - 1].last_ns)
        time_ns = values->items[values->count - 1].last_ns;
    if (values->count >= max_points && values->count >= VALUE_HISTORY_MIN_POINTS)
        make_room(values);
    values->least = values->count ? LESSER(values->least, value) : value;
    values->most = values->count ? GREATER(values->most, value) : value;
    values->latest = value;
    float narrow = (float)(fabs(value) < FLT_MAX ? value : copysign(FLT_MAX, value));
    *(history_point *)ARRAY_PUSH(values) =
        (history_point){time_ns, time_ns, narrow, narrow, narrow, 1};
}

value_history value_history_copy(const value_history *values) {
    value_history copy = *values;
    copy.capacity = values->count;
    copy.items = NULL;
    if (values->count) {
        copy.items = must_realloc(NULL, values->count, sizeof *copy.items);
        memcpy(copy.items, values->items, values->count * sizeof *copy.items);
    }
    return copy;
}

void value_history_free(value_history *values) {
    free(values->items);
    *values = (value_history){0};
}

static size_t count_starting_by(const value_history *values, int64_t time_ns) {
    size_t low = 0;
    size_t high = values->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (values->items[middle].first_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

history_point value_history_between(const value_history *values, int64_t from_ns, int64_t to_ns) {
    size_t end = to_ns > from_ns ? count_starting_by(values, to_ns - 1) : 0;
    size_t first = end;
    while (first > 0 && values->items[first - 1].last_ns >= from_ns)
        first--;
    history_point all = first < end ? values->items[first] : (history_point){0};
    for (size_t i = first + 1; i < end; i++)
        merge_into(&all, &values->items[i]);
    return all;
}

const history_point *value_history_at(const value_history *values, int64_t time_ns) {
    size_t count = count_starting_by(values, time_ns);
    return count ? &values->items[count - 1] : NULL;
}

double value_history_latest(const value_history *values) {
    return values->count ? values->latest : NAN;
}
