#include "counters/gc_events.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* 36 minutes. A longer one means that events were paired wrongly. */
#define MAX_PAUSE_NS (INT32_MAX * INT64_C(1000))

enum {
    GC_START = 1,
    GC_END = 2,
    RESTART_END = 3,
    HEAP_STATS = 4,
    SUSPEND_BEGIN = 9,
    PER_HEAP_HISTORY = 204,

    SUSPEND_FOR_GC = 1,
    SUSPEND_FOR_GC_PREPARATION = 6,
    TYPE_BACKGROUND = 1,
    MAX_GENERATIONS = 8,
    /* Users of a gc_record index arrays by its generation. */
    GC_OLDEST_GENERATION = 2,
};

typedef struct {
    int64_t time_ns;
    uint64_t thread;
    uint32_t arrival; /* keeps events of equal time in order */
    uint32_t id;
    uint32_t number, generation, reason, type;
    double size, promoted;
} gc_step;

/* A background collection runs beside blocking ones, so one of each can be under way. */
typedef struct {
    enum {
        IDLE,
        RUNNING,
        ENDED,    /* the event with its sizes comes next */
        MEASURED, /* waits for the end of its pause, or for its size before */
    } state;
    gc_record record;
} gc_slot;

struct gc_tracker {
    gc_callback on_collection;
    void *context;
    struct {
        gc_step *items;
        size_t count, capacity;
    } queue;
    gc_slot blocking, background;
    double size_before; /* summed over the heaps, for the collection that ends next */
    bool suspended;
    /* The CPU sampler stops the runtime too, and its restart may come inside a GC's pause. */
    bool other_suspends;
    uint64_t other_thread;
    int64_t suspended_at_ns;
    int64_t pause_ns;
};

gc_tracker *gc_tracker_new(gc_callback on_collection, void *context) {
    gc_tracker *tracker = must_alloc(sizeof *tracker);
    tracker->on_collection = on_collection;
    tracker->context = context;
    return tracker;
}

void gc_tracker_free(gc_tracker *tracker) {
    if (tracker)
        free(tracker->queue.items);
    free(tracker);
}

static void read_heap_stats(cursor *in, gc_step *step) {
    for (int generation = 0; generation < 4; generation++) {
        step->size += (double)cursor_u64(in);
        step->promoted += (double)cursor_u64(in);
    }
    cursor_take(in, 30); /* finalization, pins, sync blocks, handles, runtime id */
    if (in->left >= 16) {
        /* The pinned heap's promoted size is always 0; the runtime's own total uses its size. */
        double pinned = (double)cursor_u64(in);
        step->size += pinned;
        step->promoted += pinned;
    }
}

/* The layout is that of a 64-bit runtime; another gives a length that does not fit. */
static void read_per_heap_history(cursor *in, gc_step *step) {
    enum {
        COUNT_OFFSET = 82,
        GENERATION_SIZE = 80
    };
    cursor_take(in, COUNT_OFFSET);
    uint32_t count = cursor_u32(in);
    if (count > MAX_GENERATIONS)
        cursor_fail(in);
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        step->size += (double)cursor_u64(in);
        cursor_take(in, GENERATION_SIZE - sizeof(uint64_t));
    }
}

static bool read_step(const nettrace_event *event, gc_step *step) {
    cursor in = cursor_over(event->payload);
    if (step->id == GC_START || step->id == GC_END) {
        step->number = cursor_u32(&in);
        step->generation = cursor_u32(&in);
    }
    if (step->id == GC_START || step->id == SUSPEND_BEGIN)
        step->reason = cursor_u32(&in);
    if (step->id == GC_START)
        step->type = cursor_u32(&in);
    else if (step->id == HEAP_STATS)
        read_heap_stats(&in, step);
    else if (step->id == PER_HEAP_HISTORY)
        read_per_heap_history(&in, step);
    else if (step->id != GC_END && step->id != SUSPEND_BEGIN && step->id != RESTART_END)
        return false;
    return !in.failed && step->generation <= GC_OLDEST_GENERATION &&
           strcmp(event->metadata->provider, GC_PROVIDER) == 0;
}

void gc_tracker_add(gc_tracker *tracker, const nettrace_event *event) {
    gc_step step = {.time_ns = event->time_ns,
                    .thread = event->thread,
                    .arrival = (uint32_t)tracker->queue.count,
                    .id = event->metadata->event_id};
    if (read_step(event, &step))
        *(gc_step *)ARRAY_PUSH(&tracker->queue) = step;
    if (tracker->queue.count == GC_MAX_QUEUED_EVENTS)
        gc_tracker_flush(tracker);
}

static void report_if_measured(gc_tracker *tracker, gc_slot *slot) {
    if (slot->state != MEASURED)
        return;
    slot->state = IDLE;
    tracker->on_collection(tracker->context, &slot->record);
}

static void on_start(gc_tracker *tracker, const gc_step *step) {
    bool background = step->type == TYPE_BACKGROUND;
    gc_slot *slot = background ? &tracker->background : &tracker->blocking;
    report_if_measured(tracker, &tracker->background);
    report_if_measured(tracker, slot);
    if (tracker->background.state != RUNNING)
        tracker->size_before = 0;
    *slot = (gc_slot){.state = RUNNING,
                      .record = {.number = step->number,
                                 .generation = step->generation,
                                 .reason = step->reason,
                                 .background = background}};
}

static void on_end(gc_tracker *tracker, const gc_step *step) {
    gc_slot *slots[] = {&tracker->blocking, &tracker->background};
    for (size_t i = 0; i < ARRAY_LEN(slots); i++) {
        gc_record *record = &slots[i]->record;
        if (slots[i]->state == RUNNING && record->number == step->number) {
            slots[i]->state = ENDED;
            record->generation = step->generation;
            record->end_ns = step->time_ns;
            record->before = tracker->size_before > 0 ? tracker->size_before : NAN;
        }
    }
    tracker->size_before = 0;
}

static void on_heap_stats(gc_tracker *tracker, const gc_step *step) {
    gc_slot *slot = tracker->blocking.state == ENDED ? &tracker->blocking : &tracker->background;
    if (slot->state != ENDED)
        return;
    slot->state = MEASURED;
    slot->record.after = step->size;
    /* A background GC counts twice what the young GC at its start promoted. */
    slot->record.promoted = fmin(step->promoted, step->size);
    if (slot->record.background ? !isnan(slot->record.before) : !tracker->suspended)
        report_if_measured(tracker, slot);
}

/* The server GC reports a background collection's starting size only after the collection ends. */
static void on_heap_history(gc_tracker *tracker, const gc_step *step) {
    double *before = &tracker->background.record.before;
    if (tracker->background.state == MEASURED)
        *before = fmax(*before, 0) + step->size;
    else
        tracker->size_before += step->size;
}

static void on_suspend(gc_tracker *tracker, const gc_step *step) {
    if (step->reason != SUSPEND_FOR_GC && step->reason != SUSPEND_FOR_GC_PREPARATION) {
        tracker->other_suspends = true;
        tracker->other_thread = step->thread;
        return;
    }
    tracker->other_suspends &= step->thread != tracker->other_thread;
    if (!tracker->suspended)
        tracker->suspended_at_ns = step->time_ns;
    tracker->suspended = true;
}

static void on_restart(gc_tracker *tracker, const gc_step *step) {
    if (tracker->other_suspends && step->thread == tracker->other_thread) {
        tracker->other_suspends = false;
        return;
    }
    if (!tracker->suspended)
        return;
    int64_t pause_ns = step->time_ns - tracker->suspended_at_ns;
    gc_slot *slot = tracker->blocking.state != IDLE ? &tracker->blocking : &tracker->background;
    tracker->suspended = false;
    if (pause_ns > 0 && pause_ns < MAX_PAUSE_NS) {
        tracker->pause_ns += pause_ns;
        slot->record.pause_ns += pause_ns;
    }
    report_if_measured(tracker, &tracker->blocking);
}

static void apply(gc_tracker *tracker, const gc_step *step) {
    if (step->id == GC_START) {
        on_start(tracker, step);
    } else if (step->id == GC_END) {
        on_end(tracker, step);
    } else if (step->id == HEAP_STATS) {
        on_heap_stats(tracker, step);
    } else if (step->id == PER_HEAP_HISTORY) {
        on_heap_history(tracker, step);
    } else if (step->id == RESTART_END) {
        on_restart(tracker, step);
    } else {
        on_suspend(tracker, step);
    }
}

static int by_time(const void *left, const void *right) {
    const gc_step *a = left;
    const gc_step *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

void gc_tracker_flush(gc_tracker *tracker) {
    if (tracker->queue.count == 0)
        return;
    qsort(tracker->queue.items, tracker->queue.count, sizeof(gc_step), by_time);
    for (size_t i = 0; i < tracker->queue.count; i++)
        apply(tracker, &tracker->queue.items[i]);
    tracker->queue.count = 0;
    report_if_measured(tracker, &tracker->background);
}

int64_t gc_tracker_take_pause_ns(gc_tracker *tracker) {
    int64_t pause_ns = tracker->pause_ns;
    tracker->pause_ns = 0;
    return pause_ns;
}

const char *gc_reason_text(uint32_t reason) {
    static const char *const names[] = {
        "small alloc", "induced",     "low memory", "empty",      "large alloc", "small full",
        "large full",  "induced",     "stress",     "low memory", "compacting",  "host memory",
        "provisional", "host memory", "tuning",     "tuning",     "tuning",      "aggressive"};
    return reason < ARRAY_LEN(names) ? names[reason] : "other";
}

short_text gc_pause_text(int64_t pause_ns) {
    double pause_ms = (double)pause_ns / NS_PER_MS;
    short_text out = format_duration(pause_ms / 1000);
    if (pause_ms < 1000)
        snprintf(out.text, sizeof out.text, "%.*f ms", pause_ms < 10 ? 2 : 1, pause_ms);
    return out;
}
