/* What sets each kind of capture apart. */
#include "watcher/capture_state.h"

#include <assert.h>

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

const capture_method capture_methods[CAPTURE_KIND_COUNT] = {
    [CAPTURE_OF_DUMP] = {ACTION_DUMP, ".dmp", NULL, start_dump, measure_dump, NULL},
    [CAPTURE_OF_HEAP] = {ACTION_HEAP, ".heap.nettrace",
                         "each heap snapshot forces a gen 2 GC, and the target stands still while "
                         "its heap is walked",
                         start_snapshot, measure_snapshot, interrupt_snapshot},
};

capture_kind capture_kind_for(rule_action action) {
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        if (capture_methods[kind].action == action)
            return kind;
    assert(false);
    return CAPTURE_OF_DUMP;
}
