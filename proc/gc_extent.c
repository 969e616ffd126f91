#include "proc/gc_extent.h"

#include "proc/gc_settings.h"
#include "proc/map_tally.h"
#include "proc/process_limits.h"
#include "proc/usage_reader.h"

#include <math.h>

#define UNLIMITED_RANGE_BYTES 274877906944.0
#define RANGE_PER_LIMIT 5
/* The range that we find may lack the GC's first or last region. */
#define RANGE_TOLERANCE 0.1

/* Under a limit, a GC with segments reserves them all at once, side by side. Of the runs of
 * mappings that may be those, it is the one with the most committed. */
typedef struct {
    gc_search regions;
    double least_length;
    uint64_t last_end;
    address_range run, best; /* each ends with a reserve */
    uint64_t first_reserve_end, segment_size;
    uint64_t committed, pending, best_committed;
} heap_search;

static void close_run(heap_search *search) {
    address_range run = search->run;
    /* The first segment may have merged with a malloc block below it. */
    if (search->segment_size && search->first_reserve_end - run.start > search->segment_size &&
        (double)search->segment_size >= search->least_length)
        run.start = search->first_reserve_end - search->segment_size;
    if (run.end && (double)(run.end - run.start) >= search->least_length &&
        search->committed > search->best_committed) {
        search->best = run;
        search->best_committed = search->committed;
    }
    search->run = (address_range){0};
    search->first_reserve_end = search->segment_size = search->committed = search->pending = 0;
}

static void search_mapping(void *context, const mapping *area) {
    heap_search *search = context;
    gc_search_add(&search->regions, area);
    if (area->start != search->last_end || !may_be_gc_memory(area))
        close_run(search);
    search->last_end = area->end;
    if (!may_be_gc_memory(area))
        return;
    if (!search->run.start)
        search->run.start = area->start;
    if (area->accessible) {
        search->pending += mapping_size(area);
        return;
    }
    if (!search->run.end)
        search->first_reserve_end = area->end;
    else if (area->end - search->run.end > search->segment_size)
        search->segment_size = area->end - search->run.end;
    search->run.end = area->end;
    search->committed += search->pending;
    search->pending = 0;
}

static bool is_near(double value, double other) {
    return fabs(value - other) <= other * RANGE_TOLERANCE && isfinite(other);
}

double gc_limit_from_range(double length, unsigned runtime_major, double physical) {
    bool is_default = is_near(length, fmax(UNLIMITED_RANGE_BYTES, 2 * physical)) ||
                      ((runtime_major >= 9 || !runtime_major) &&
                       is_near(length, fmin(UNLIMITED_RANGE_BYTES, 2 * physical)));
    return is_default ? INFINITY : length / RANGE_PER_LIMIT;
}

gc_extent gc_extent_read(const process *target, const cgroup *group, unsigned runtime_major) {
    gc_settings settings = gc_settings_read(target, runtime_major);
    double physical = usage_physical_memory();
    double of_cgroup =
        runtime_major && runtime_major < 9 ? cgroup_own_limit(group) : cgroup_read(group).limit;
    gc_extent extent = {.limit = gc_settings_limit(&settings, of_cgroup, physical)};
    extent.is_surely_unlimited = isinf(extent.limit.total) && settings.has_file;
    if (extent.is_surely_unlimited)
        return extent;
    heap_search search = {.least_length = extent.limit.total};
    smaps_read(&(smaps_parser){.on_mapping = search_mapping, .context = &search}, target->folder,
               "smaps");
    close_run(&search);
    address_range regions = gc_search_finish(&search.regions);
    if (gc_has_segments(runtime_major) || !regions.end) {
        extent.has_segments = true;
        extent.heap = search.best;
        return extent;
    }
    extent.heap = regions;
    /* The range tells of what the settings cannot: a single-file app's, and a cgroup's limit that
     * has changed since the GC read it. */
    double length = (double)(regions.end - regions.start);
    if (!extent.limit.of_heap[GC_SMALL_OBJECTS] && !settings.values[GC_LIMIT] &&
        !settings.values[GC_REGION_RANGE] && isinf(limits_read_soft(target, "Max address space")) &&
        !is_near(length / RANGE_PER_LIMIT, extent.limit.total))
        extent.limit.total = gc_limit_from_range(length, runtime_major, physical);
    return extent;
}

typedef struct {
    address_range heap;
    mapping_count sum;
} counter;

static void count_mapping(void *context, const mapping *area) {
    counter *self = context;
    uint64_t start = area->start > self->heap.start ? area->start : self->heap.start;
    uint64_t end = area->end < self->heap.end ? area->end : self->heap.end;
    self->sum.mappings++;
    if (area->accessible && end > start)
        self->sum.committed += (double)(end - start);
}

mapping_count gc_extent_count(const gc_extent *extent, const process *target) {
    counter self = {extent->heap, {.committed = extent->heap.end ? 0 : NAN}};
    bool is_read = smaps_read(&(smaps_parser){.on_mapping = count_mapping, .context = &self},
                              target->folder, "maps");
    return is_read && self.sum.mappings ? self.sum : (mapping_count){NAN, NAN};
}
