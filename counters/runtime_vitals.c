#include "counters/runtime_vitals.h"

#include "base/memory.h"

#include <math.h>

/* The runtime's MB is 10^6, and its pause is in ms per second. */
static const struct {
    const char *counter;
    vital_id vital;
    double factor;
} sources[] = {
    {"gc-heap-size", VITAL_HEAP, 1e6},
    {"gc-committed", VITAL_HEAP_COMMITTED, 1e6},
    {"gen-0-size", VITAL_GEN0, 1},
    {"gen-1-size", VITAL_GEN1, 1},
    {"gen-2-size", VITAL_GEN2, 1},
    {"loh-size", VITAL_LOH, 1},
    {"poh-size", VITAL_POH, 1},
    {"alloc-rate", VITAL_ALLOC, 1},
    {"total-pause-time-by-gc", VITAL_GC_PAUSE, 0.1},
    {"gen-0-gc-count", VITAL_GC_GEN0, 1},
    {"gen-1-gc-count", VITAL_GC_GEN1, 1},
    {"gen-2-gc-count", VITAL_GC_GEN2, 1},
    {"exception-count", VITAL_EXCEPTIONS, 1},
    {"monitor-lock-contention-count", VITAL_CONTENTIONS, 1},
    {"threadpool-thread-count", VITAL_THREADPOOL_THREADS, 1},
    {"threadpool-queue-length", VITAL_THREADPOOL_QUEUE, 1},
    /* A tick has no end mark, but every runtime sends this after the others. */
    {"assembly-count", VITAL_ASSEMBLIES, 1},
};

void runtime_vitals_init(runtime_vitals *state) {
    *state = (runtime_vitals){.live = NAN, .sampled_pause_share = NAN};
    vitals_clear(state->values);
}

void runtime_vitals_note_collection(runtime_vitals *state, const gc_record *collection) {
    state->last_collection = *collection;
    if (collection->generation == 2)
        state->live = collection->promoted;
}

/* A GC between the runtime's reads of two counters would show as -1 now and +1 later, so this
 * goes by running totals. */
static void count_each_collection_once(runtime_vitals *state) {
    for (size_t generation = 0; generation < 3; generation++) {
        double *rate = &state->values[VITAL_GC_GEN0 + generation];
        double older = generation < 2 ? state->collections[generation + 1] : 0;
        double fresh =
            fmax(state->collections[generation] - older - state->reported[generation], 0);
        state->reported[generation] += fresh;
        if (!isnan(*rate))
            *rate = fresh / state->spans_s[VITAL_GC_GEN0 + generation];
    }
}

static void add_sizes_of_last_collection(runtime_vitals *state) {
    double *values = state->values;
    double total = 0;
    for (vital_id id = VITAL_GEN0; id <= VITAL_POH; id++)
        total += fmax(values[id], 0);
    /* These counters read 0 until the first GC. */
    for (vital_id id = VITAL_HEAP_COMMITTED; id <= VITAL_POH && total == 0; id++)
        values[id] = NAN;
    if (values[VITAL_HEAP_COMMITTED] == 0)
        values[VITAL_HEAP_COMMITTED] = NAN;
    values[VITAL_HEAP_LIVE] = state->live;
    if (state->last_collection.end_ns) {
        values[VITAL_HEAP_BEFORE] = state->last_collection.before;
        values[VITAL_HEAP_AFTER] = state->last_collection.after;
    } else if (total > 0) {
        values[VITAL_HEAP_AFTER] = total;
    }
}

/* A pause is known only when it ends, so a long one is spread over the intervals that follow. */
static void add_pause(runtime_vitals *state, double span_s) {
    double *pause = &state->values[VITAL_GC_PAUSE];
    double paused_s = fmin(state->unreported_pause_s, span_s);
    state->unreported_pause_s -= paused_s;
    if (isnan(*pause))
        *pause = 100 * (state->sees_collections ? paused_s / span_s : state->sampled_pause_share);
    if (*pause > 100)
        *pause = 100;
}

/* The runtime stamps a tick before it reads the counters. If GCs delay the read, their effect is in
 * this tick but their time is in the next. So spans are taken from the events' own timestamps. */
static double span_since_last_read(runtime_vitals *state, vital_id id, const sample *counter) {
    int64_t last_ns = state->read_ns[id];
    int64_t now_ns = state->read_ns[id] = counter->time.steady_ns;
    return last_ns && now_ns > last_ns ? ns_to_seconds(now_ns - last_ns) : counter->span_s;
}

bool runtime_vitals_note_counter(runtime_vitals *state, const sample *counter,
                                 double values[VITAL_COUNT]) {
    size_t found = 0;
    while (found < ARRAY_LEN(sources) && strcmp(sources[found].counter, counter->series->name) != 0)
        found++;
    if (found == ARRAY_LEN(sources))
        return false;
    vital_id id = sources[found].vital;
    sample timed = *counter;
    timed.span_s = state->spans_s[id] = span_since_last_read(state, id, counter);
    double value = sample_per_second(&timed) * sources[found].factor;
    /* Some runtimes report a negative heap size while a GC is under way. */
    if (value >= 0 && isfinite(value))
        state->values[id] = vitals[id].unit[0] == 'B' ? round(value) : value;
    if (id >= VITAL_GC_GEN0 && id <= VITAL_GC_GEN2 && value >= 0 && counter->value < 1e15)
        state->collections[id - VITAL_GC_GEN0] += counter->value;
    if (id != VITAL_ASSEMBLIES)
        return false;

    count_each_collection_once(state);
    add_sizes_of_last_collection(state);
    add_pause(state, timed.span_s);
    /* Sums and quotients of finite counters can overflow. */
    for (vital_id each = 0; each < VITAL_COUNT; each++)
        values[each] = isfinite(state->values[each]) ? state->values[each] : NAN;
    vitals_clear(state->values);
    return true;
}

void runtime_vitals_increases(const runtime_vitals *state, const double values[VITAL_COUNT],
                              double added[VITAL_COUNT]) {
    vitals_clear(added);
    for (vital_id id = VITAL_ALLOC; id <= VITAL_CONTENTIONS; id++)
        added[id] = round(values[id] * state->spans_s[id]);
    /* Before .NET 8 gc.pause has no counter, and uses the span of the tick's last counter. */
    vital_id timed = state->read_ns[VITAL_GC_PAUSE] ? VITAL_GC_PAUSE : VITAL_ASSEMBLIES;
    added[VITAL_GC_PAUSE] = values[VITAL_GC_PAUSE] / 100 * state->spans_s[timed];
}
