#include "watcher/smaps_sampler.h"

#include "base/file.h"
#include "base/memory.h"
#include "capture/native_memory.h"
#include "target/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

#define SHORTEST_GAP_NS (2 * NS_PER_S)
#define LONGEST_GAP_NS (60 * NS_PER_S)
#define OUTDATED_SHARE 0.2

enum {
    GAPS_SINCE_ATTACH = 8,
    /* Reading holds the process's mmap lock. */
    GAP_PER_COST = 300,
    CHEAP_GAP_PER_COST = 2500,
    /* Reading malloc takes that lock only for moments. */
    MALLOC_GAP_PER_COST = 100,
    EAGER_FIRST_MAPS = 3,
    /* Of the timer, the pool and the loop, which the thread's clock does not count. */
    WAKE_UPS_NS = 300000,
    AFTER_CAPTURE_POLL_MS = 500,
};

struct smaps_sampler {
    map_pace pace;
    const capture_scheduler *scheduler;
    const stream *out;
    timer *next;
    poller *reader;
    int64_t start_ns;
    double mapped_bytes; /* in the last map */
    int64_t reads;
    bool reads_malloc, is_reading, said_unreadable;
    atomic_bool is_freed;
    /* While it reads, the rest is the pool's. */
    process process; /* with a descriptor of its own, since a read may outlast the target */
    gc_layout layout;
    memory_map map;
    map_outcome outcome;
    int cause;
    moment time;
    int64_t cost_ns, malloc_due_ns;
};

int64_t smaps_sampler_gap_ns(map_pace pace, int64_t attached_ns, int64_t cost_ns) {
    int64_t gap = pace == MAPS_RARELY ? LONGEST_GAP_NS : attached_ns / GAPS_SINCE_ATTACH;
    gap = gap < SHORTEST_GAP_NS ? SHORTEST_GAP_NS : gap > LONGEST_GAP_NS ? LONGEST_GAP_NS : gap;
    int64_t least = pace == MAPS_CHEAPLY ? (cost_ns + WAKE_UPS_NS) * CHEAP_GAP_PER_COST
                                         : cost_ns * GAP_PER_COST;
    return gap > least ? gap : least;
}

static map_pace pace_now(const smaps_sampler *self) {
    return self->pace == MAPS_CHEAPLY && self->reads < EAGER_FIRST_MAPS ? MAPS_OFTEN : self->pace;
}

/* Its cost grows with the free chunks, so it has a pace of its own and does not space the maps. */
static void read_malloc(smaps_sampler *self) {
    self->map.malloc = (malloc_usage){0};
    if (!self->reads_malloc || self->outcome != MAP_TAKEN ||
        self->time.steady_ns < self->malloc_due_ns)
        return;
    int64_t before_ns = clock_thread_cpu_ns();
    self->map.malloc = native_memory_read_malloc(&self->process, &self->is_freed);
    self->malloc_due_ns =
        self->time.steady_ns +
        (clock_thread_cpu_ns() - before_ns) *
            (pace_now(self) == MAPS_CHEAPLY ? CHEAP_GAP_PER_COST : MALLOC_GAP_PER_COST);
}

static void read_map(void *context) {
    smaps_sampler *self = context;
    int64_t before_ns = clock_thread_cpu_ns();
    self->outcome = map_read(&self->process, &self->layout, &self->is_freed, &self->map);
    self->cause = errno;
    self->cost_ns = clock_thread_cpu_ns() - before_ns;
    self->time = clock_now();
    read_malloc(self);
}

static void release(void *context) {
    smaps_sampler *self = context;
    file_close(&self->process.folder);
    free(self);
}

static void on_read(void *context) {
    smaps_sampler *self = context;
    if (self->outcome == MAP_TAKEN) {
        self->mapped_bytes = 0;
        for (map_part part = 0; part < MAP_PART_COUNT; part++)
            self->mapped_bytes += fmax(self->map.bytes[part], 0);
        stream_map(self->out, &self->map, self->time);
        stream_flush(self->out);
    } else if (self->outcome == MAP_UNREADABLE && !self->said_unreadable) {
        self->said_unreadable = true;
        notice(self->out, EVENT_NOTE, "there is no memory map: cannot read /proc/%d/smaps (%s)",
               self->process.pid, strerror(self->cause));
    }
    self->is_reading = false;
    self->reads++;
    int64_t attached_ns = clock_steady_ns() - self->start_ns;
    timer_start(self->next,
                ns_to_delay_ms(smaps_sampler_gap_ns(pace_now(self), attached_ns, self->cost_ns)));
}

static void on_due(void *context) {
    smaps_sampler *self = context;
    if (scheduler_is_busy(self->scheduler)) {
        timer_start(self->next, AFTER_CAPTURE_POLL_MS);
        return;
    }
    self->is_reading = true;
    poller_start(self->reader, 0);
}

smaps_sampler *smaps_sampler_new(uv_loop_t *loop, const target *watched, map_pace pace,
                                 bool reads_malloc, const capture_scheduler *scheduler,
                                 const stream *out) {
    if (pace == MAPS_NEVER || !watched->visible)
        return NULL;
    smaps_sampler *self = must_alloc(sizeof *self);
    self->pace = pace;
    self->reads_malloc = reads_malloc;
    self->scheduler = scheduler;
    self->out = out;
    self->start_ns = clock_steady_ns();
    self->process = watched->process;
    self->process.folder = fcntl(watched->process.folder, F_DUPFD_CLOEXEC, 0);
    self->layout.has_segments = gc_has_segments(watched->runtime.major);
    self->next = timer_new(loop, on_due, self);
    self->reader = poller_new(loop, (poller_callbacks){self, read_map, on_read, release});
    timer_start(self->next, 0);
    return self;
}

void smaps_sampler_note_size(smaps_sampler *self, double bytes) {
    if (!self || self->is_reading || !self->mapped_bytes ||
        !(fabs(bytes - self->mapped_bytes) > self->mapped_bytes * OUTDATED_SHARE))
        return;
    map_pace pace = self->pace == MAPS_RARELY ? MAPS_OFTEN : pace_now(self);
    int64_t due_ns = self->time.steady_ns + smaps_sampler_gap_ns(pace, 0, self->cost_ns);
    self->mapped_bytes = 0;
    timer_start(self->next, ns_to_delay_ms(due_ns - clock_steady_ns()));
}

void smaps_sampler_free(smaps_sampler *self) {
    if (!self)
        return;
    timer_free(self->next);
    self->is_freed = true;
    poller_free(self->reader);
}
