/* Where the stream of one process goes under serve: to the metrics, a recording and the log. */
#pragma once

#include "cli/serve/record_folder.h"
#include "output/prometheus/metrics_store.h"

typedef struct {
    metrics_store *metrics;
    record_folder *recordings; /* NULL without --record */
    sink *events;              /* NULL unless they go to stdout */
    bool lost_events;
} serve_outlets;

typedef struct served served;

served *served_new(serve_outlets *outlets, stream *out);
void served_free(served *one);
