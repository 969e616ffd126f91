/* Turns a stream into the bodies of records. Does no I/O. */
#pragma once

#include "counters/recording/format.h"

typedef struct {
    span body;
    bool stands_alone; /* it can be read without the records before it */
    int64_t time_ns;   /* of the latest thing in it, or near that */
} recording_record;

typedef void (*record_callback)(void *context, const recording_record *record);

typedef struct recording_encoder recording_encoder;

recording_encoder *recording_encoder_new(record_callback on_record, void *context);
void recording_encoder_free(recording_encoder *encoder);

/* A record ends at a flush. The vitals' samples are left out, since they follow from the vitals,
 * and so are the lines that a command printed. */
observer recording_encoder_observer(recording_encoder *encoder);

/* Asks for a record that stands alone: the next one, or the one after. */
void recording_encoder_restart(recording_encoder *encoder);

/* Hands over all that is held back. The stream may go on afterwards. */
void recording_encoder_drain(recording_encoder *encoder);
