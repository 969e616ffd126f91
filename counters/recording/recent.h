/* The last ten minutes of a stream, kept in memory as a recording. Does no I/O. */
#pragma once

#include "base/buffer.h"
#include "counters/recording/format.h"

#define RECENT_NS (600 * NS_PER_S)
#define RECENT_STEP_NS (20 * NS_PER_S) /* old data is dropped in steps of this length */
#define RECENT_MAX_BYTES (8U << 20)    /* past this, it reaches less far back */

typedef struct recent_past recent_past;

recent_past *recent_new(const recording_facts *facts);

/* Accepts NULL. */
void recent_free(recent_past *past);

observer recent_observer(recent_past *past);

/* Adds a whole file to `out`. Not from within one of the stream's callbacks. */
void recent_encode(recent_past *past, buffer *out);
