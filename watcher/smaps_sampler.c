#include "watcher/smaps_sampler.h"

#include "base/file.h"
#include "base/memory.h"
#include "proc/map_reader.h"
#include "target/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#define SHORTEST_GAP_NS (2 * NS_PER_S)
#define LONGEST_GAP_NS (60 * NS_PER_S)
#define OUTDATED_SHARE 0.2

enum {
    GAPS_SINCE_ATTACH = 8,
    /* Reading holds the process's mmap lock. */
    GAP_PER_COST = 300,
    CHEAP_GAP_PER_COST = 2500,
    MAPS_BEFORE_THRIFT = 3,
    /* Of the timer, the pool and the loop, which the thread's clock does not count. */
    WAKE_UPS_NS = 300000,
    AFTER_DUMP_LOOK_MS = 500,
};

struct smaps_sampler {
    uv_loop_t *loop;
    map_pace pace;
    const captures *dumps;
    const stream *out;
    timer *next;
    int64_t start_ns;
    double mapped_bytes; /* in the last map */
    int64_t reads;
    bool is_reading, said_unreadable;
    atomic_bool is_freed;
    /* While it reads, the rest is the pool's. */
    process process; /* with a descriptor of its own, since a read may outlast the target */
    gc_layout layout;
    memory_map map;
    map_outcome outcome;
    int cause;
    moment time;
    int64_t cost_ns;
};

int64_t smaps_sampler_gap_ns(map_pace pace, int64_t attached_ns, int64_t cost_ns) {
    int64_t gap = pace == MAPS_RARELY ? LONGEST_GAP_NS : attached_ns / GAPS_SINCE_ATTACH;
    gap = gap < SHORTEST_GAP_NS ? SHORTEST_GAP_NS : gap > LONGEST_GAP_NS ? LONGEST_GAP_NS : gap;
    int64_t least = pace == MAPS_CHEAPLY ? (cost_ns + WAKE_UPS_NS) * CHEAP_GAP_PER_COST
                                         : cost_ns * GAP_PER_COST;
    return gap > least ? gap : least;
}

static map_pace pace_now(const smaps_sampler *maps) {
    return maps->pace == MAPS_CHEAPLY && maps->reads < MAPS_BEFORE_THRIFT ? MAPS_OFTEN : maps->pace;
}

static int64_t thread_cpu_ns(void) {
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

static void read_map(void *context) {
    smaps_sampler *maps = context;
    int64_t before_ns = thread_cpu_ns();
    maps->outcome = map_read(&maps->process, &maps->layout, &maps->is_freed, &maps->map);
    maps->cause = errno;
    maps->cost_ns = thread_cpu_ns() - before_ns;
    maps->time = clock_now();
}

static void release(smaps_sampler *maps) {
    file_close(&maps->process.folder);
    free(maps);
}

static void on_read(void *context) {
    smaps_sampler *maps = context;
    if (!maps->is_freed && maps->outcome == MAP_TAKEN) {
        maps->mapped_bytes = 0;
        for (map_part part = 0; part < MAP_PART_COUNT; part++)
            maps->mapped_bytes += fmax(maps->map.bytes[part], 0);
        stream_map(maps->out, &maps->map, maps->time);
        stream_flush(maps->out);
    } else if (!maps->is_freed && maps->outcome == MAP_UNREADABLE && !maps->said_unreadable) {
        maps->said_unreadable = true;
        notice(maps->out, EVENT_NOTE, "there is no memory map: cannot read /proc/%d/smaps (%s)",
               maps->process.pid, strerror(maps->cause));
    }
    maps->is_reading = false;
    maps->reads++;
    if (maps->is_freed) {
        release(maps);
        return;
    }
    int64_t attached_ns = clock_steady_ns() - maps->start_ns;
    timer_start(maps->next,
                ns_to_delay_ms(smaps_sampler_gap_ns(pace_now(maps), attached_ns, maps->cost_ns)));
}

static void on_due(void *context) {
    smaps_sampler *maps = context;
    if (captures_are_busy(maps->dumps)) {
        timer_start(maps->next, AFTER_DUMP_LOOK_MS);
        return;
    }
    maps->is_reading = true;
    loop_offload(maps->loop, read_map, on_read, maps);
}

smaps_sampler *smaps_sampler_new(uv_loop_t *loop, const target *watched, map_pace pace,
                                 const captures *dumps, const stream *out) {
    if (pace == MAPS_NEVER || !watched->visible)
        return NULL;
    smaps_sampler *maps = must_alloc(sizeof *maps);
    maps->loop = loop;
    maps->pace = pace;
    maps->dumps = dumps;
    maps->out = out;
    maps->start_ns = clock_steady_ns();
    maps->process = watched->process;
    maps->process.folder = fcntl(watched->process.folder, F_DUPFD_CLOEXEC, 0);
    maps->layout.has_segments = gc_has_segments(watched->runtime.major);
    maps->next = timer_new(loop, on_due, maps);
    timer_start(maps->next, 0);
    return maps;
}

void smaps_sampler_note_size(smaps_sampler *maps, double bytes) {
    if (!maps || maps->is_reading || !maps->mapped_bytes ||
        !(fabs(bytes - maps->mapped_bytes) > maps->mapped_bytes * OUTDATED_SHARE))
        return;
    map_pace pace = maps->pace == MAPS_RARELY ? MAPS_OFTEN : pace_now(maps);
    int64_t due_ns = maps->time.steady_ns + smaps_sampler_gap_ns(pace, 0, maps->cost_ns);
    maps->mapped_bytes = 0;
    timer_start(maps->next, ns_to_delay_ms(due_ns - clock_steady_ns()));
}

void smaps_sampler_free(smaps_sampler *maps) {
    if (!maps)
        return;
    timer_free(maps->next);
    maps->is_freed = true;
    if (!maps->is_reading)
        release(maps);
}
