/* Plays the bodies of records into a stream. Does no I/O, and trusts nothing in them. */
#pragma once

#include "counters/recording/header.h"

typedef struct recording_decoder recording_decoder;

recording_decoder *recording_decoder_new(const recording_header *header);

/* Also frees the series and the target's texts that the stream was lent. */
void recording_decoder_free(recording_decoder *decoder);

/* Which vitals also come as samples; at first, those that did in the run. */
void recording_decoder_show_vitals(recording_decoder *decoder, vital_set shown);

/* Returns what is wrong with the record, or NULL. What comes before the fault has been played. */
const char *recording_decoder_play(recording_decoder *decoder, span body, stream *out);
