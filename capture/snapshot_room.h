/* How large a buffer the runtime gets for a heap walk or a trace, and whether there is room for
 * one. */
#pragma once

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
} snapshot_room;

/* Fills in all but the last two. Blocks. */
snapshot_room snapshot_room_measure(const target *watched);
/* The same without the heap. */
snapshot_room snapshot_room_measure_memory(const target *watched);

/* The bytes of events that a heap of this size gives as a rule, and at worst. */
double snapshot_typical_bytes(double heap);
double snapshot_worst_bytes(double heap);

/* Lowers `buffer_bytes` to what there is memory for. Fails with ERROR_CANNOT_CAPTURE if a typical
 * walk would not fit that. */
bool snapshot_room_fit(const snapshot_room *room, double *buffer_bytes, error *err);

/* The same for a trace, which is read as it comes and so can do with little. */
bool snapshot_room_fit_trace(const snapshot_room *room, double *buffer_bytes, error *err);

/* The warning for a buffer that was lowered, and then overflowed. */
void snapshot_room_explain_cap(double buffer_bytes, error *warning);

#define MEBIBYTE 1048576.0

/* The size as the runtime is told it. */
uint32_t snapshot_room_buffer_mb(double buffer_bytes);
