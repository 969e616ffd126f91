/* The latest figures of every process, as /metrics shows them. Does no I/O. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"

/* A figure that has not come for three intervals and this long is left out. */
#define METRICS_GRACE_S 2

typedef struct metrics_store metrics_store;
typedef struct process_metrics process_metrics;

/* The counts of captures start at 0 for the kinds that are `expected`; others appear when they
 * first happen. */
metrics_store *metrics_store_new(double interval_s, const bool expected[CAPTURE_KIND_COUNT]);

/* Every process_metrics of the store must have been freed first. */
void metrics_store_free(metrics_store *store);

void metrics_store_write(const metrics_store *store, int64_t now_ns, buffer *out);

/* The metrics of one process at a time. They are served from process_metrics_show until it
 * exits. */
process_metrics *process_metrics_new(metrics_store *store);
void process_metrics_free(process_metrics *process);

/* `container` is empty for a process that is not in one. */
void process_metrics_show(process_metrics *process, const target_label *target,
                          const char *container);

observer process_metrics_observer(process_metrics *process);

/* Whether some of the process's series are left out because of the limits in families.h. */
bool process_metrics_is_full(const process_metrics *process);
