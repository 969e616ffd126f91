/* Takes memory maps of a process on the thread pool, and sends them down the stream. */
#pragma once

#include "capture/scheduler.h"

typedef enum {
    MAPS_NEVER,
    MAPS_RARELY,
    MAPS_OFTEN,   /* at first, for a verdict on a short run */
    MAPS_CHEAPLY, /* as often, but after the first few within 0.04% of a core */
} map_pace;

typedef struct smaps_sampler smaps_sampler;

/* NULL if there is nothing to do. `watched` and `scheduler` must outlive it. */
smaps_sampler *smaps_sampler_new(uv_loop_t *loop, const target *watched, map_pace pace,
                                 bool reads_malloc, const capture_scheduler *scheduler,
                                 const stream *out);

/* Brings the next map forward once the size has moved far from the last. Accepts NULL and NaN. */
void smaps_sampler_note_size(smaps_sampler *self, double bytes);

/* Accepts NULL. A read under way is called off, and not waited for. */
void smaps_sampler_free(smaps_sampler *self);

/* The wait after a map, by the time since attach and the CPU time that the map took. */
int64_t smaps_sampler_gap_ns(map_pace pace, int64_t attached_ns, int64_t cost_ns);
