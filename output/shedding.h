/* Drops whole intervals while a reader is too far behind. Samples of one interval arrive at
 * different moments, so they are told apart by their own times. */
#pragma once

#include "output/sink.h"

typedef struct {
    int64_t interval_ns;
    int64_t middle_ns; /* of the latest interval; 0 before the first */
    bool drops_latest, drops_earlier;
    size_t dropped;
} shedding;

bool shedding_keeps(shedding *shed, int64_t time_ns, sink *out);
