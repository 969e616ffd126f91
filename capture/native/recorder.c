#include "capture/native/recorder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "capture/native/malloc_probes.h"
#include "proc/map_reader.h"
#include "proc/perf/thread_events.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* A prime number of them each second, so as not to keep step with a timer. */
#define CPU_PERIOD_NS (NS_PER_S / 211)
#define FAULT_SAMPLES_PER_S 2000.0
#define NOTABLE_SHARE 0.15
/* Below this, the kernel's count of CPU time is too coarse to compare with. */
#define LEAST_COMPARED_S 0.3
#define LOOK_GAP_NS (20 * NS_PER_MS)
#define FAST_WINDOW_NS (100 * NS_PER_MS)

enum {
    CPU_STACK_BYTES = 16 << 10,
    FAULT_STACK_BYTES = 8 << 10,
    WAIT_MS = 50,
    WAIT_WITH_PROBES_MS = 10,
    /* A page counts as held if all of these looks find it. Else a block that is freed a moment
     * later would pass for growth. */
    LOOKS = 16,
    LONGEST_PERIOD_FOR_BURSTS = 31,
};

/* Primes, for the same reason. */
static const uint32_t fault_periods[] = {1, 3, 7, 13, 31, 61, 127, 251, 509, 1021, 2039, 4093};

struct native_recorder {
    recorder_config config;
    recorder_signals *signals;
    perf_rings *rings;
    thread_events events;
    stack_table stacks;
    error failure;
    double seconds;

    size_t period, least_period; /* places in `fault_periods` */
    int64_t window_ns;           /* since when these two count */
    uint64_t window_faults, window_lost;
    gc_layout gc;
    page_set before, after;
    bool is_settling; /* the time is over, and `after` has had its first look */
    growth_evidence evidence;
    malloc_probes *probes;
    growth_sums sums;
    buffer remarks;
    uint64_t lost, cpu_samples;
    int64_t probes_reviewed_ns;
};

static bool open_events(native_recorder *self) {
    struct perf_event_attr event =
        self->config.kind == PROFILE_NATIVE_CPU
            ? perf_sampled_event(PERF_COUNT_SW_CPU_CLOCK, CPU_PERIOD_NS, CPU_STACK_BYTES)
            : perf_sampled_event(PERF_COUNT_SW_PAGE_FAULTS, fault_periods[self->period],
                                 FAULT_STACK_BYTES);
    return thread_events_open(&self->events, self->rings, self->config.target, event,
                              &self->failure);
}

static size_t period_for(const native_recorder *self, double faults, int64_t ns) {
    size_t period = self->least_period;
    while (period + 1 < ARRAY_LEN(fault_periods) &&
           fault_periods[period] * FAULT_SAMPLES_PER_S * ns_to_seconds(ns) < faults)
        period++;
    return period;
}

static void choose_first_period(native_recorder *self) {
    process_stat first = {0};
    process_stat last = {0};
    process_read_stat(self->config.target, &first);
    usleep(FAST_WINDOW_NS / 1000);
    if (process_read_stat(self->config.target, &last))
        self->period =
            period_for(self, (double)(last.page_faults - first.page_faults), FAST_WINDOW_NS);
}

native_recorder *native_recorder_open(const recorder_config *config, recorder_signals *signals,
                                      error *err) {
    native_recorder *self = must_alloc(sizeof *self);
    *self = (native_recorder){.config = *config,
                              .signals = signals,
                              .gc.has_segments = gc_has_segments(config->runtime_major)};
    self->rings = perf_rings_open(config->target, RINGS_ON_ITS_CPUS, &self->failure);
    if (self->rings)
        self->stacks.code = code_index_new(config->target, config->reads_memory);
    if (self->rings && config->kind == PROFILE_NATIVE_ALLOC)
        choose_first_period(self);
    if (self->rings && open_events(self)) {
        signals->began_ns = self->window_ns = clock_steady_ns();
        return self;
    }
    *err = self->failure;
    native_recorder_free(self);
    return NULL;
}

/* Memory that is faulted in again after the end has been freed in between. */
static void take_fault(native_recorder *self, const perf_sample *sample) {
    uint32_t period = fault_periods[self->period];
    if (!self->is_settling && !address_range_has(self->gc.range, sample->address))
        growth_note_fault(&self->evidence, sample->address,
                          stack_table_add(&self->stacks, sample, NULL, ""), period);
    uint64_t page = self->is_settling ? sample->address / self->after.page_bytes : 0;
    if (self->is_settling && page_set_has(&self->after, page))
        for (uint64_t near = page - period / 2; near <= page + period / 2; near++)
            page_set_remove(&self->after, near);
}

static void take_sample(void *context, const perf_sample *sample) {
    native_recorder *self = context;
    self->window_faults++; /* a child that has inherited the event pays for them too */
    if (sample->pid != self->config.target->pid)
        return;
    if (self->config.kind == PROFILE_NATIVE_ALLOC) {
        take_fault(self, sample);
    } else {
        uint32_t stack =
            stack_table_add(&self->stacks, sample, sample->is_in_kernel ? "(kernel)" : NULL, "");
        self->stacks.weights[stack]++;
        self->cpu_samples++;
    }
}

static void drain(native_recorder *self) {
    code_index_expect_news(self->stacks.code);
    perf_rings_drain(self->rings, take_sample, self);
}

/* Too many samples slow the target, and a burst of them overflows the rings. */
static void review_period(native_recorder *self) {
    int64_t passed_ns = clock_steady_ns() - self->window_ns;
    uint64_t lost = perf_rings_lost(self->rings) - self->window_lost;
    double samples = (double)(self->window_faults + lost);
    double allowed = FAULT_SAMPLES_PER_S * fmax(ns_to_seconds(passed_ns), 0.5);
    if (passed_ns < (samples > allowed || lost ? FAST_WINDOW_NS : NS_PER_S))
        return;
    if (lost && fault_periods[self->period] < LONGEST_PERIOD_FOR_BURSTS)
        self->least_period = self->period + 1;
    size_t period = period_for(self, samples * fault_periods[self->period], passed_ns);
    if (period > self->period || period + 1 < self->period) {
        thread_events_close(&self->events);
        drain(self);
        self->period = period;
        open_events(self);
    }
    self->window_ns = clock_steady_ns();
    self->window_faults = 0;
    self->window_lost = perf_rings_lost(self->rings);
}

static bool goes_on(const native_recorder *self) {
    return !self->signals->is_cancelled && !self->failure.code &&
           process_is_alive(self->config.target);
}

static void review_probes(native_recorder *self) {
    if (!self->probes)
        return;
    code_index_expect_news(self->stacks.code);
    malloc_probes_review(self->probes);
    self->signals->has_probes = !malloc_probes_trouble(self->probes);
    self->probes_reviewed_ns = clock_steady_ns();
}

/* A look at a large process takes long, and the probes must not run unwatched meanwhile. */
static bool goes_on_looking(void *context) {
    native_recorder *self = context;
    if (clock_steady_ns() - self->probes_reviewed_ns > WAIT_WITH_PROBES_MS * NS_PER_MS)
        review_probes(self);
    return !self->signals->is_cancelled;
}

static void take_samples(native_recorder *self, int64_t most_ns) {
    int wait_ms = self->signals->has_probes ? WAIT_WITH_PROBES_MS : WAIT_MS;
    perf_rings_wait(self->rings, malloc_probes_rings(self->probes),
                    (int)fmin(wait_ms, (double)ns_to_delay_ms(most_ns)));
    drain(self);
    review_probes(self);
    if (self->config.kind == PROFILE_NATIVE_ALLOC)
        review_period(self);
}

static void sample_until_the_end(native_recorder *self) {
    for (;;) {
        self->seconds = ns_to_seconds(clock_steady_ns() - self->signals->began_ns);
        double left_s = self->config.duration_s - self->seconds;
        if (left_s <= 0 || self->signals->should_finish || !goes_on(self))
            return;
        take_samples(self, seconds_to_ns(fmin(left_s, 1)));
    }
}

static void find_gc_heap(native_recorder *self) {
    if (!self->gc.is_confirmed)
        map_read(self->config.target, &self->gc, &self->signals->is_cancelled, &(memory_map){0});
}

static void look_at_pages(native_recorder *self, page_set *held) {
    drain(self);
    for (int look = 0; look < LOOKS && goes_on(self); look++) {
        page_set now;
        if (!held_pages_read(self->config.target, self->gc.range,
                             (page_scan_hook){self, goes_on_looking}, look ? &now : held) &&
            goes_on(self))
            error_set(&self->failure, ERROR_DENIED, "we may not see which pages process %d holds",
                      self->config.target->pid);
        if (look) {
            page_set_intersect(held, &now);
            page_set_free(&now);
        }
        drain(self);
        self->is_settling = held == &self->after;
        for (int64_t next_ns = clock_steady_ns() + LOOK_GAP_NS; clock_steady_ns() < next_ns;)
            take_samples(self, next_ns - clock_steady_ns());
    }
}

static void remark_on_growth(native_recorder *self) {
    const char *trouble =
        self->probes ? malloc_probes_trouble(self->probes) : self->config.why_no_probes;
    if (trouble)
        buffer_printf(&self->remarks,
                      "Found by sampling page faults, which names the code that first touched a "
                      "page. Where malloc reuses pages, that may not be the code that holds them. "
                      "No probes on malloc were used: %s.\n",
                      trouble);
    else
        buffer_printf(&self->remarks,
                      "Probes on malloc found %s, in blocks that were not freed; a block that "
                      "replaces an older one counts too. The other %s is from sampled page faults, "
                      "which name the code that first touched a page.\n",
                      format_size(self->sums.in_blocks).text,
                      format_size(self->sums.by_faults + self->sums.unsampled).text);
    double gained = self->sums.in_blocks + self->sums.by_faults + self->sums.unsampled;
    if (self->sums.released > NOTABLE_SHARE * gained && gained > 0)
        buffer_printf(&self->remarks,
                      "It also gave back %s that it held before, so it has grown by less than "
                      "this. Memory that only moved, as by realloc, counts as both.\n",
                      format_size(self->sums.released).text);
    if (!self->gc.range.end)
        buffer_add_text(&self->remarks, "The GC's heap could not be told apart, so its growth is "
                                        "counted too.\n");
}

static void record_growth(native_recorder *self) {
    find_gc_heap(self);
    self->signals->has_probes = !self->config.why_no_probes;
    if (!self->config.why_no_probes && !self->signals->is_cancelled)
        self->probes = malloc_probes_start(self->config.target, &self->stacks, &self->evidence);
    look_at_pages(self, &self->before);
    self->signals->is_ready = true;
    sample_until_the_end(self);
    if (self->probes)
        malloc_probes_wind_down(self->probes);
    if (!self->signals->has_probes)
        find_gc_heap(self);
    look_at_pages(self, &self->after);
    if (!process_is_alive(self->config.target))
        error_set(&self->failure, ERROR_INCOMPLETE,
                  "the target exited, so there is no telling which memory it would have kept");
    if (goes_on(self)) {
        uint32_t unsampled = stack_table_add_label(&self->stacks, "(not sampled)");
        self->sums =
            growth_apportion(&self->evidence, &self->before, &self->after, self->stacks.weights);
        self->stacks.weights[unsampled] = self->sums.unsampled;
        remark_on_growth(self);
    }
}

/* NaN if it cannot be read. */
static double read_cpu_seconds(const native_recorder *self) {
    process_stat stat;
    if (!process_read_stat(self->config.target, &stat))
        return NAN;
    return (double)(self->events.omits_kernel ? stat.user_ticks : stat.cpu_ticks) /
           (double)sysconf(_SC_CLK_TCK);
}

/* A thread has an event on each CPU, which fires only once the thread has run a whole period there.
 */
static void record_cpu_time(native_recorder *self) {
    double first_s = read_cpu_seconds(self);
    sample_until_the_end(self);
    double used_s = read_cpu_seconds(self) - first_s;
    thread_events_close(&self->events);
    drain(self);
    double sampled_s =
        (double)(self->cpu_samples + perf_rings_lost(self->rings)) * ns_to_seconds(CPU_PERIOD_NS);
    if (used_s > LEAST_COMPARED_S && sampled_s < (1 - NOTABLE_SHARE) * used_s)
        buffer_printf(&self->remarks,
                      "The process used %s of CPU time, which is more than was sampled. Threads "
                      "that are short-lived, or that move among many CPUs, are understated. A "
                      "longer trace misses less of the latter.\n",
                      format_duration(used_s).text);
}

bool native_recorder_run(native_recorder *self, error *err) {
    if (self->config.kind == PROFILE_NATIVE_ALLOC)
        record_growth(self);
    else
        record_cpu_time(self);
    malloc_probes_free(self->probes);
    self->probes = NULL;
    self->signals->has_probes = false;
    thread_events_close(&self->events);
    self->lost = perf_rings_lost(self->rings);
    code_index_catch_up(self->stacks.code);
    if (self->config.kind == PROFILE_NATIVE_CPU && self->events.omits_kernel)
        buffer_add_text(&self->remarks, "Time in the kernel is left out, since only root or "
                                        "CAP_PERFMON may sample that.\n");
    *err = self->failure;
    return !self->failure.code;
}

profile *native_recorder_profile(native_recorder *self, const symbol_table *of_runtime) {
    profile *result = must_alloc(sizeof *result);
    *result = (profile){.kind = self->config.kind,
                        .seconds = self->seconds,
                        .lost_events = self->lost,
                        .sample_s = ns_to_seconds(CPU_PERIOD_NS)};
    if (!self->config.reads_memory)
        buffer_add_text(&self->remarks, "Managed frames were followed by their frame pointers, so "
                                        "the caller of a small method may be missing.\n");
    result->remarks = self->remarks.size ? buffer_release(&self->remarks) : NULL;
    stack_table_build(&self->stacks, of_runtime, result);
    return result;
}

void native_recorder_free(native_recorder *self) {
    if (!self)
        return;
    thread_events_close(&self->events);
    perf_rings_close(self->rings);
    stack_table_free(&self->stacks);
    page_set_free(&self->before);
    page_set_free(&self->after);
    growth_evidence_free(&self->evidence);
    buffer_free(&self->remarks);
    free(self);
}
