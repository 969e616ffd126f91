#include "proc/headroom.h"

#include "base/format.h"
#include "proc/cgroup.h"
#include "proc/process_limits.h"

#include <math.h>

#define MB 1e6
/* A GC gives up before all is committed: its own tables count too, and one with segments keeps a
 * reserve. */
#define UNUSABLE_WITH_REGIONS 0.01
#define UNUSABLE_WITH_SEGMENTS 0.05
#define SHORT_SHARE 0.75

/* What must be left. docs/headroom.md says how each figure was found. */
static const struct {
    const char *name;
    double needs[RESOURCE_COUNT];
} works[WORK_COUNT] = {
    [WORK_QUESTION] = {"a connection", {0, 0, 4, 0, 0}},
    [WORK_COUNTERS] = {"counters", {6 * MB, 12 * MB, 20, 8, 200}},
    [WORK_METERS] = {"Meters", {12 * MB, 24 * MB, 40, 12, 400}},
    [WORK_TRACE] = {"a trace", {6 * MB, 16 * MB, 20, 8, 200}},
    [WORK_WALK] = {"a snapshot", {8 * MB, 16 * MB, 20, 8, 200}},
    [WORK_DUMP] = {"a dump", {0, 16 * MB, 12, 2, 0}},
    [WORK_PERF_MAP] = {"a perf map", {0, 16 * MB, 12, 0, 0}},
    [WORK_KEEP_COUNTERS] = {"counters", {0, 4 * MB, 8, 2, 0}},
    [WORK_KEEP_METERS] = {"Meters", {4 * MB, 8 * MB, 12, 4, 0}},
};

static const struct {
    const char *limit, *things; /* the latter is NULL for bytes */
} resources[RESOURCE_COUNT] = {
    [RESOURCE_GC_HEAP] = {"its GC's limit", NULL},
    [RESOURCE_MEMORY] = {"its cgroup's memory limit", NULL},
    [RESOURCE_FDS] = {"its limit on open files", "descriptors"},
    [RESOURCE_THREADS] = {"its limit on threads", "threads"},
    [RESOURCE_MAPPINGS] = {"vm.max_map_count", "mappings"},
};

headroom headroom_unknown(void) {
    headroom room;
    for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
        room.of[kind] = (gauge){NAN, NAN};
    return room;
}

static headroom read_room(const process *target, const gc_extent *gc, const cgroup *group,
                          gauge tasks) {
    mapping_count count = gc_extent_count(gc, target);
    double unusable = gc->has_segments ? UNUSABLE_WITH_SEGMENTS : UNUSABLE_WITH_REGIONS;
    return (headroom){{
        [RESOURCE_GC_HEAP] = {count.committed * (1 + unusable), gc->limit.total},
        [RESOURCE_MEMORY] = cgroup_read_fill(group).tightest,
        [RESOURCE_FDS] = limits_read_fds(target),
        [RESOURCE_THREADS] = limits_read_threads(target, tasks),
        [RESOURCE_MAPPINGS] = {count.mappings, limits_most_mappings()},
    }};
}

headroom headroom_read(const process *target, const gc_extent *gc) {
    cgroup group;
    gauge tasks = cgroup_tasks(target, &group);
    headroom room = read_room(target, gc, &group, tasks);
    cgroup_close(&group);
    return room;
}

headroom headroom_read_with_gc(const process *target, unsigned runtime_major, gc_extent *gc) {
    cgroup group;
    gauge tasks = cgroup_tasks(target, &group);
    *gc = gc_extent_read(target, &group, runtime_major);
    headroom room = read_room(target, gc, &group, tasks);
    cgroup_close(&group);
    return room;
}

static short_text amount_of(resource kind, double amount) {
    return resources[kind].things ? format_grouped(amount) : format_size(amount);
}

bool headroom_allows(const headroom *room, work_kind work, error *err) {
    for (resource kind = 0; kind < RESOURCE_COUNT; kind++) {
        double needs = works[work].needs[kind];
        double left = gauge_left(room->of[kind]);
        const char *things = resources[kind].things;
        if (needs > 0 && left < needs)
            return fail(err, ERROR_CANNOT_CAPTURE,
                        "the target has no room for %s: that takes %s%s%s, and %s (%s) leaves %s",
                        works[work].name, amount_of(kind, needs).text, things ? " spare " : "",
                        things ? things : " to spare", resources[kind].limit,
                        amount_of(kind, room->of[kind].limit).text,
                        amount_of(kind, fmax(left, 0)).text) ||
                   with_remedy(err, "raise the limit; --no-safety-checks tries anyway");
    }
    return true;
}

bool headroom_allows_question(const process *target, error *err) {
    headroom room = headroom_unknown();
    room.of[RESOURCE_FDS] = limits_read_fds(target);
    return headroom_allows(&room, WORK_QUESTION, err);
}

double headroom_fullest_share(const headroom *room) {
    double share = 0;
    for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
        share = fmax(share, room->of[kind].used / room->of[kind].limit);
    return share;
}

bool headroom_is_short(const headroom *room) {
    for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
        if (gauge_left(room->of[kind]) < 2 * works[WORK_METERS].needs[kind])
            return true;
    return headroom_fullest_share(room) > SHORT_SHARE;
}
