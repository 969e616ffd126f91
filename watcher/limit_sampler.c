#include "watcher/limit_sampler.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "counters/heap_fill.h"
#include "watcher/use_change.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

/* Few heaps run out below this share of their limit. */
#define AMPLE_HEAP_SHARE 0.85

enum {
    USUAL_GAP_MS = 10000,
    LONGEST_GAP_MS = 40000, /* with nothing used; so the usual gap with a quarter left */
    SHORT_GAP_MS = 1000,
    GROWING_GAP_MS = 3000, /* while mappings grow */
    MANY_MORE_MAPPINGS = 100,
    /* A GC that had not started at the first reading has by the last of these. */
    MOST_SEARCHES = 3,
};

typedef struct {
    gc_extent gc;
    headroom room;
} reading;

struct limit_sampler {
    const target *watched;
    callback on_reading;
    void *context;
    poller *reader;
    bool follows_trend;
    double gap_ms;
    reading latest;
    int64_t read_ns;
    use_follower use;
    heap_fill fill;
    double cgroup_percent;
    double committed, data_pages; /* the former as of the latter */
    /* While it reads, the rest is the pool's. */
    process process; /* with a descriptor of its own, since a read may outlast the target */
    unsigned runtime_major;
    int searches_left;
    reading next;
};

static void read_limits(void *context) {
    limit_sampler *self = context;
    if (self->searches_left > 0 && !self->next.gc.heap.end && !self->next.gc.is_surely_unlimited) {
        self->searches_left--;
        self->next.room =
            headroom_read_with_gc(&self->process, self->runtime_major, &self->next.gc);
    } else {
        self->next.room = headroom_read(&self->process, &self->next.gc);
    }
}

static void take_reading(limit_sampler *self) {
    double more_mappings =
        self->next.room.of[RESOURCE_MAPPINGS].used - self->latest.room.of[RESOURCE_MAPPINGS].used;
    self->latest = self->next;
    self->read_ns = clock_steady_ns();
    use_follower_note_reading(&self->use);
    const gc_extent *gc = &self->latest.gc;
    if (self->runtime_major != self->watched->runtime.major || target_is_suspended(self->watched))
        self->searches_left = MOST_SEARCHES;
    if (self->runtime_major != self->watched->runtime.major)
        self->next.gc = (gc_extent){0};
    self->runtime_major = self->watched->runtime.major;
    bool is_searching = self->searches_left > 0 && isfinite(gc->limit.total) && !gc->heap.end;
    bool is_soon = is_searching || more_mappings > MANY_MORE_MAPPINGS ||
                   headroom_is_short(&self->latest.room) ||
                   self->watched->phase == RUNTIME_UNANSWERED;
    /* For a verdict the gaps begin short, so that a short run too has a trend of its mappings. */
    self->gap_ms = is_soon ? SHORT_GAP_MS
                   : !self->follows_trend && !target_is_suspended(self->watched)
                       ? USUAL_GAP_MS
                       : fmin(fmax(1.3 * self->gap_ms, SHORT_GAP_MS),
                              more_mappings > 0 ? GROWING_GAP_MS : USUAL_GAP_MS);
    poller_start(self->reader, (uint64_t)self->gap_ms);
}

static void on_read(void *context) {
    limit_sampler *self = context;
    take_reading(self);
    if (self->on_reading)
        self->on_reading(self->context);
}

static void release(void *context) {
    limit_sampler *self = context;
    file_close(&self->process.folder);
    free(self);
}

limit_sampler *limit_sampler_new(uv_loop_t *loop, const target *watched, bool follows_trend,
                                 callback on_reading, void *context) {
    limit_sampler *self = must_alloc(sizeof *self);
    *self = (limit_sampler){
        .watched = watched,
        .follows_trend = follows_trend,
        .on_reading = on_reading,
        .context = context,
        .reader = poller_new(loop, (poller_callbacks){self, read_limits, on_read, release}),
        .latest = {.gc.limit.total = INFINITY, .room = headroom_unknown()},
        .use = use_follower_new(),
        .committed = NAN,
        .process = watched->process,
        .runtime_major = watched->runtime.major,
        .searches_left = MOST_SEARCHES};
    heap_fill_init(&self->fill);
    self->process.folder = fcntl(watched->process.folder, F_DUPFD_CLOEXEC, 0);
    if (watched->visible) {
        read_limits(self);
        take_reading(self);
    }
    return self;
}

void limit_sampler_free(limit_sampler *self) {
    poller_free(self->reader);
}

/* Committing memory adds to the process's data pages, which are far cheaper to read. */
static double read_committed(limit_sampler *self) {
    const process *watched = &self->watched->process;
    char text[160];
    if (!self->latest.gc.heap.end || isinf(self->latest.gc.limit.total) ||
        !fields_read_at(watched->folder, "statm", text, sizeof text))
        return NAN;
    *strrchr(text, ' ') = '\0';
    double data_pages = fields_number(strrchr(text, ' ') + 1, "");
    if (data_pages != self->data_pages)
        self->committed = gc_extent_count(&self->latest.gc, watched).committed;
    self->data_pages = data_pages;
    return self->committed;
}

headroom limit_sampler_headroom(limit_sampler *self) {
    headroom room = self->latest.room;
    gauge *heap = &room.of[RESOURCE_GC_HEAP];
    /* A healthy GC may commit all that it can. Its counters tell whether it needs that. */
    double share = heap_fill_share(&self->fill, &self->latest.gc.limit, read_committed(self));
    if (share < AMPLE_HEAP_SHARE)
        heap->used = fmin(heap->used, heap->limit * share / AMPLE_HEAP_SHARE);
    return room;
}

bool limit_sampler_is_short(const limit_sampler *self) {
    return headroom_is_short(&self->latest.room);
}

void limit_sampler_note_runtime(limit_sampler *self, const double values[VITAL_COUNT],
                                bool is_tick) {
    if (is_tick)
        heap_fill_note_tick(&self->fill, values, read_committed(self));
    else
        heap_fill_note_collection(&self->fill, values,
                                  isnan(values[VITAL_HEAP_LIVE]) ? NAN : read_committed(self));
}

/* The vitals show most of what a reading would, for far less. While they are calm the next reading
 * is put off, by as much as is left of the tightest limit. When they jump, it is taken now. */
void limit_sampler_pace(limit_sampler *self, const double values[VITAL_COUNT]) {
    use_change change = use_follower_judge(&self->use, &self->latest.room, values);
    if (self->gap_ms <= SHORT_GAP_MS)
        return;
    double since_ms = (double)(clock_steady_ns() - self->read_ns) / NS_PER_MS;
    double longest_ms = LONGEST_GAP_MS * (1 - headroom_fullest_share(&self->latest.room));
    if (change == USE_JUMPED)
        poller_start(self->reader, (uint64_t)fmax(SHORT_GAP_MS - since_ms, 0));
    else if (change == USE_CALM && !self->follows_trend &&
             longest_ms > fmax(since_ms, USUAL_GAP_MS))
        poller_start(self->reader, (uint64_t)fmin(longest_ms - since_ms, USUAL_GAP_MS));
}

void limit_sampler_complete(limit_sampler *self, vital_set wanted, bool awaits_counters,
                            double values[VITAL_COUNT]) {
    const gc_limit *limit = &self->latest.gc.limit;
    if (wanted & VITAL_BIT(VITAL_MAPPINGS))
        values[VITAL_MAPPINGS] = self->latest.room.of[RESOURCE_MAPPINGS].used;
    if (isinf(limit->total))
        return;
    if (wanted & VITAL_BIT(VITAL_HEAP_LIMIT))
        values[VITAL_HEAP_LIMIT] = heap_fill_ceiling(&self->fill, limit);
    if (!awaits_counters)
        heap_fill_forget_size(&self->fill);
    if (!(wanted & VITAL_BIT(VITAL_MEMORY)))
        return;
    self->cgroup_percent = values[VITAL_MEMORY];
    double percent = 100 * heap_fill_share(&self->fill, limit, read_committed(self));
    if (!(percent <= values[VITAL_MEMORY]) && !isnan(percent))
        values[VITAL_MEMORY] = awaits_counters && isnan(self->fill.size) ? NAN : percent;
}

double limit_sampler_percent_with(const limit_sampler *self, double heap_bytes) {
    double limit = self->latest.gc.limit.total;
    return isinf(limit) ? NAN : fmax(self->cgroup_percent, 100 * heap_bytes / limit);
}
