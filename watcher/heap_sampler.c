#include "watcher/heap_sampler.h"

#include "base/memory.h"
#include "capture/outside.h"
#include "memory/clr/gc_heap.h"
#include "memory/image/process.h"

#include <math.h>
#include <stdlib.h>

/* Of a core. A heap of many regions, or a GC with many heaps, takes longer to read. */
#define MOST_CPU_SHARE 0.003
/* Where the CPU clock is coarse, most reads seem to take no time. */
#define LEAST_COST_MS 0.01
#define STARTING_NS (10 * NS_PER_S)
/* So that one long GC is not taken for a storm. */
#define JUDGED_NS (5 * NS_PER_S)

enum {
    RETRY_MS = 30,
    JUDGED_READS = 128,
    MOST_READS_FOR_A_GOOD_ONE = 8,
};

struct heap_sampler {
    const target *watched;
    heap_sampler_state state;
    error trouble;
    int64_t gc_due_ns;
    clr_runtime clr; /* with an image, once the GC has been found */
    clr_heap_sizes last;
    bool has_missed;
    int reads, good_reads;
    int64_t judged_since_ns, read_ns;
    double cost_ms; /* about the least CPU time of recent reads, since the first is dearer */
};

static void refuse_gc(heap_sampler *self) {
    const char *version = self->watched->runtime.version;
    self->state = HEAP_SAMPLER_UNABLE;
    error_set(&self->trouble, ERROR_UNREACHABLE,
              "the heap's sizes cannot be read from the memory of this runtime%s%s%s",
              version[0] ? " (.NET " : "", version, version[0] ? ")" : "");
    error_set_remedy(&self->trouble, "clrwatch knows the default GC of CoreCLR 8 to 11; --source "
                                     "runtime works with every release");
}

static void find_gc(heap_sampler *self) {
    const target *watched = self->watched;
    image *space = process_image_open(&watched->process, &self->trouble);
    error unknown = {0};
    if (target_is_suspended(watched))
        self->gc_due_ns = clock_steady_ns() + STARTING_NS;
    if (!space) {
        self->state = HEAP_SAMPLER_UNABLE;
    } else if (!clr_find_gc(&self->clr, space, &unknown)) {
        if (unknown.code == ERROR_UNSUPPORTED || clock_steady_ns() > self->gc_due_ns ||
            (watched->runtime.major && watched->runtime.major < CLR_FIRST_MEASURED_MAJOR))
            refuse_gc(self);
    } else if (!clr_can_measure_heap(&self->clr)) {
        refuse_gc(self);
    } else {
        self->state = HEAP_SAMPLER_READY;
    }
    image_free(space);
    self->clr.space =
        self->state == HEAP_SAMPLER_READY ? process_image_open_bare(&watched->process) : NULL;
}

heap_sampler *heap_sampler_new(const target *watched) {
    heap_sampler *self = must_alloc(sizeof *self);
    self->watched = watched;
    if (!outside_check_reach(watched, &self->trouble)) {
        self->state = HEAP_SAMPLER_UNABLE;
        return self;
    }
    self->gc_due_ns =
        clock_steady_ns() + STARTING_NS - seconds_to_ns(process_age_seconds(&watched->process));
    find_gc(self);
    return self;
}

void heap_sampler_free(heap_sampler *self) {
    if (self)
        image_free(self->clr.space);
    free(self);
}

heap_sampler_state heap_sampler_get_state(const heap_sampler *self) {
    return self->state;
}

const error *heap_sampler_trouble(const heap_sampler *self) {
    return &self->trouble;
}

static bool is_in_gc(const heap_sampler *self) {
    uint32_t flag = 1;
    process_read(&self->watched->process, self->clr.gc_flag, &flag, sizeof flag);
    return flag != 0;
}

static bool measure(heap_sampler *self, clr_heap_sizes *sizes) {
    if (is_in_gc(self))
        return false;
    image_refresh(self->clr.space);
    return clr_measure_heap(&self->clr, sizes) && !is_in_gc(self);
}

/* Only a GC changes these. */
static bool have_same_survivors(const clr_heap_sizes *one, const clr_heap_sizes *other) {
    return one->of_generation[1] == other->of_generation[1] &&
           one->of_generation[2] == other->of_generation[2];
}

/* A whole GC may pass while we are preempted, and leave us with a mix of before and after. So a
 * read that shows one to have happened counts only if the next agrees. */
static bool measure_between_gcs(heap_sampler *self) {
    for (int tries = 0; tries < 2; tries++) {
        clr_heap_sizes earlier = self->last;
        if (!measure(self, &self->last)) {
            self->last = earlier;
            return false;
        }
        if (have_same_survivors(&earlier, &self->last))
            return true;
    }
    return false;
}

/* As by a dump, which may have caught it inside a GC. */
static bool is_held_by_tracer(const heap_sampler *self) {
    process_stat stat;
    return process_read_stat(&self->watched->process, &stat) && stat.state == 't';
}

static void judge(heap_sampler *self) {
    if (self->has_missed && is_held_by_tracer(self)) {
        self->reads = self->good_reads = 0;
        return;
    }
    if (!self->reads++)
        self->judged_since_ns = self->read_ns;
    self->good_reads += !self->has_missed;
    bool is_starved = self->good_reads * MOST_READS_FOR_A_GOOD_ONE < self->reads;
    if (self->reads < JUDGED_READS && self->good_reads * MOST_READS_FOR_A_GOOD_ONE < JUDGED_READS)
        return;
    if (is_starved && self->read_ns - self->judged_since_ns < JUDGED_NS)
        return;
    if (is_starved) {
        self->state = HEAP_SAMPLER_STARVED;
        error_set(&self->trouble, ERROR_NO_DATA,
                  "the target is nearly always in a GC, where its heap cannot be measured");
    }
    self->reads = self->good_reads = 0;
}

bool heap_sampler_read(heap_sampler *self, vital_set wanted, double values[VITAL_COUNT]) {
    if (self->state == HEAP_SAMPLER_AWAITS_GC)
        find_gc(self);
    if (!self->clr.space)
        return false;
    self->read_ns = clock_steady_ns();
    int64_t before_ns = clock_thread_cpu_ns();
    self->has_missed = !measure_between_gcs(self);
    judge(self);
    if (self->has_missed)
        return false;
    double took_ms = fmax(1000 * ns_to_seconds(clock_thread_cpu_ns() - before_ns), LEAST_COST_MS);
    self->cost_ms = self->cost_ms > 0 ? fmin(took_ms, self->cost_ms * 1.1) : took_ms;
    if (wanted & VITAL_BIT(VITAL_HEAP))
        values[VITAL_HEAP] = (double)self->last.in_use;
    for (vital_id id = VITAL_GEN0; id <= VITAL_POH; id++)
        if (wanted & VITAL_BIT(id))
            values[id] = (double)self->last.of_generation[id - VITAL_GEN0];
    return true;
}

uint64_t heap_sampler_pace(const heap_sampler *self, uint64_t delay_ms) {
    bool is_behind = self->state == HEAP_SAMPLER_AWAITS_GC ? !target_is_suspended(self->watched)
                                                           : self->has_missed;
    if (is_behind && delay_ms > RETRY_MS)
        delay_ms = RETRY_MS;
    return (uint64_t)fmax((double)delay_ms, self->cost_ms / MOST_CPU_SHARE);
}

/* With some slack, so that a poll at the sampler's own pace is never early. */
bool heap_sampler_is_rested(const heap_sampler *self) {
    double since_ms = 1000 * ns_to_seconds(clock_steady_ns() - self->read_ns);
    return since_ms >= 0.8 * self->cost_ms / MOST_CPU_SHARE;
}

void heap_sampler_end_rest(heap_sampler *self) {
    self->read_ns = 0;
}
