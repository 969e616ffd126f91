/* Finds what has grown between the baseline's dump and each later one. Dumps are read on the thread
 * pool, one at a time, while rules and captures go on. */
#pragma once

#include "analysis/heap/summary.h"
#include "counters/stream.h"
#include "loop/loop.h"
#include "target/target.h"

#include <stdatomic.h>

/* Set the first four fields, and zero the rest. */
typedef struct {
    uv_loop_t *loop;
    const stream *out;
    /* Gives an event back, with its growth if that could be told. */
    void (*on_counted)(void *context, const stream_event *captured);
    void *context;

    struct waiting_dump *queue; /* the first is being read */
    heap_summary *baseline;
    atomic_bool is_leaving; /* so that no more are read */
} dump_growth;

/* Copies the event, but for its rule. `watched` must live until the queue is empty. */
void dump_growth_add(dump_growth *self, const target *watched, const stream_event *captured,
                     bool is_baseline);
/* Only while the queue is empty. */
void dump_growth_forget_baseline(dump_growth *self);

/* Sets the summary's deltas. The result borrows from it. */
heap_growth growth_since(heap_summary *summary, const heap_summary *baseline);
