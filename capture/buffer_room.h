/* How large a buffer the runtime gets for a heap walk or a trace, and whether there is room for
 * one, or for us to read a dump. */
#pragma once

#include "analysis/heap/graph.h"
#include "proc/cgroup.h"
#include "target/target.h"

/* In bytes. A headroom is infinite without a limit. */
typedef struct {
    double heap; /* 0 when we cannot look into the process */
    double target_headroom, target_limit;
    double own_headroom, own_limit;
    double free_memory; /* of the machine */
    bool shares_limit;
    bool keeps_graph;
    bool file_is_in_memory;
} buffer_room;

/* Fills in all but the last two. Blocks. */
buffer_room buffer_room_measure(const target *watched);
/* The same without the heap. */
buffer_room buffer_room_measure_memory(const target *watched);

/* The bytes of events that a heap of this size gives as a rule, and at worst. */
double snapshot_typical_bytes(double heap);
double snapshot_worst_bytes(double heap);

/* Lowers `buffer_bytes` to what there is memory for. Fails if a typical
 * walk would not fit that. */
bool buffer_room_fit_snapshot(const buffer_room *room, double *buffer_bytes, error *err);

/* The same for a trace, which is read as it comes and so can do with little. */
bool buffer_room_fit_trace(const buffer_room *room, double *buffer_bytes, error *err);

/* Whether we have memory to spare with that much of a walk waiting to be written. */
bool buffer_room_is_ample(const buffer_room *room, double walk_bytes);

/* Whether we can count the reachable objects in a dump of that size, at no cost to the target. */
bool buffer_room_fit_count(const buffer_room *room, double dump_bytes, error *err);

/* The same for the whole analysis of a dump of that process. Blocks. */
bool buffer_room_fit_dump_of(const process *other, double dump_bytes, error *err);

/* The same for a reading that can keep its arrays in files, and has a room_guard. */
bool buffer_room_fit_reading(const buffer_room *room, double dump_bytes, bool has_disk, error *err);

/* A folder for such files, or NULL. Blocks. */
const char *buffer_room_find_disk(void);
/* That folder if the map of a dump's objects may not fit in memory; else NULL. Blocks. */
const char *buffer_room_for_map(double dump_bytes);
/* What we may use for a heap's graph before it has to go into files. Blocks. */
graph_room buffer_room_for_graph(void);

/* The caller closes it. */
cgroup buffer_room_open_own_cgroup(void);

#define MEBIBYTE 1048576.0

/* The size as the runtime is told it. */
uint32_t buffer_room_mb(double buffer_bytes);
