/* What sets each kind of capture apart. */
#include "capture/capture_state.h"

#include <assert.h>

#define RULE_TRACE_S 10
#define MANUAL_TRACE_S 5

static void on_dump_done(void *context, const dump_result *result) {
    captures *taker = context;
    taker->progress.written = result->bytes;
    taker->progress.expected = dump_expected_bytes(taker->dump);
    taker->dump = NULL;
    capture_conclude(taker, result);
}

static void start_dump(captures *taker) {
    dump_options options = capture_options(taker);
    taker->dump = dump_take(taker->watched, taker->path.data, &options,
                            (dump_callbacks){taker, capture_warn, on_dump_done});
}

static void measure_dump(const captures *taker, capture_progress *progress) {
    if (taker->dump) {
        progress->written = dump_written_bytes(taker->dump);
        progress->expected = dump_expected_bytes(taker->dump);
    }
    if (progress->written > progress->expected)
        progress->expected = progress->written;
}

static void note_growth(captures *taker, heap_summary *summary) {
    heap_growth *growth = &taker->heap.growth;
    heap_summary_diff(summary, taker->heap.baseline);
    growth->count = 0;
    for (size_t i = 0;
         i < summary->type_count && i < GROWTH_MAX_TYPES && summary->types[i].bytes_delta > 0;
         i++) {
        growth->types[i].name = summary->types[i].name;
        growth->types[i].count_delta = summary->types[i].count_delta;
        growth->types[i].bytes_delta = summary->types[i].bytes_delta;
        growth->count++;
    }
    taker->notes.growth = growth;
}

/* A diff with an incomplete snapshot on either side would show growth that there never was. */
static void keep_summary(captures *taker, heap_summary *summary) {
    bool is_baseline = taker->notes.rule == baseline_rule && summary->complete;
    heap_summary **place = is_baseline ? &taker->heap.baseline : &taker->heap.latest;
    heap_summary_free(*place);
    *place = summary;
    if (!summary->complete) {
        taker->kept_incomplete = true;
        taker->notes.shortfall = summary->shortfall;
    } else if (!is_baseline && taker->heap.baseline) {
        note_growth(taker, summary);
    }
}

static void on_snapshot_done(void *context, const dump_result *result, heap_summary *summary) {
    captures *taker = context;
    bool is_manual = taker->notes.rule == manual_rule;
    taker->progress.snapshot = snapshot_get_progress(taker->heap.job);
    taker->heap.job = NULL;
    if (is_manual)
        taker->heap.on_summary(taker->heap.context, summary);
    else if (summary)
        keep_summary(taker, summary);
    if (is_manual && result->status == DUMP_WRITTEN)
        capture_end(taker, CAPTURE_TAKEN);
    else
        capture_conclude(taker, result);
}

static void start_snapshot(captures *taker) {
    bool is_manual = taker->notes.rule == manual_rule;
    snapshot_options options = {.path = is_manual ? NULL : taker->path.data,
                                .fd = -1,
                                .files = capture_options(taker),
                                .keeps_graph = is_manual,
                                .lingers = true};
    taker->heap.job = snapshot_take(taker->watched, &options,
                                    (snapshot_callbacks){taker, capture_warn, on_snapshot_done});
    if (taker->is_leaving)
        snapshot_cancel(taker->heap.job);
}

static void measure_snapshot(const captures *taker, capture_progress *progress) {
    if (taker->heap.job)
        progress->snapshot = snapshot_get_progress(taker->heap.job);
}

/* One that has been read to its end needs the runtime no more. */
static void interrupt_snapshot(captures *taker) {
    if (taker->heap.job && snapshot_get_progress(taker->heap.job).stage != SNAPSHOT_ANALYSING)
        snapshot_cancel(taker->heap.job);
}

static void on_trace_done(void *context, const trace_result *result) {
    captures *taker = context;
    bool is_manual = taker->notes.rule == manual_rule;
    taker->progress.trace = trace_get_progress(taker->trace.job);
    taker->trace.job = NULL;
    taker->notes.shortfall = result->shortfall;
    if (is_manual)
        taker->trace.on_profile(taker->trace.context, result->found);
    if (is_manual && result->file.status == DUMP_WRITTEN)
        capture_end(taker, CAPTURE_TAKEN);
    else
        capture_conclude(taker, &result->file);
}

static void start_trace(captures *taker) {
    bool is_manual = taker->notes.rule == manual_rule;
    trace_options options = {.duration_s = is_manual ? MANUAL_TRACE_S : RULE_TRACE_S,
                             .path = is_manual ? NULL : taker->path.data,
                             .fd = -1,
                             .files = capture_options(taker),
                             .wants_profile = is_manual,
                             .profile = {.kind = is_manual ? taker->trace.kind : PROFILE_CPU}};
    error never;
    trace_plan_make(&options.plan, options.profile.kind, NULL, &never);
    taker->trace.job =
        trace_take(taker->watched, &options, (trace_callbacks){taker, capture_warn, on_trace_done});
    if (taker->is_leaving)
        trace_hang_up(taker->trace.job, "the run is ending");
}

static void measure_trace(const captures *taker, capture_progress *progress) {
    if (taker->trace.job)
        progress->trace = trace_get_progress(taker->trace.job);
}

static void interrupt_trace(captures *taker) {
    if (taker->trace.job)
        trace_hang_up(taker->trace.job, "we were suspended");
}

static void hurry_trace(captures *taker) {
    if (taker->trace.job)
        trace_shorten(taker->trace.job, 0);
}

const capture_method capture_methods[CAPTURE_KIND_COUNT] = {
    [CAPTURE_OF_DUMP] = {ACTION_DUMP, ".dmp", NULL, start_dump, measure_dump, NULL, NULL},
    [CAPTURE_OF_HEAP] = {ACTION_HEAP, ".heap.nettrace",
                         "each heap snapshot forces a gen 2 GC, and the target stands still while "
                         "its heap is walked",
                         start_snapshot, measure_snapshot, interrupt_snapshot, NULL},
    [CAPTURE_OF_TRACE] = {ACTION_TRACE, ".trace.nettrace",
                          "each trace samples the CPU for 10 s, which slows the target",
                          start_trace, measure_trace, interrupt_trace, hurry_trace},
};

capture_kind capture_kind_for(rule_action action) {
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        if (capture_methods[kind].action == action)
            return kind;
    assert(false);
    return CAPTURE_OF_DUMP;
}
