/* Makes recordings in memory, and plays them as clrwatch would a file. */
#pragma once

#include "cli/recording_file.h"
#include "counters/recording/encoder.h"
#include "support/seeded.h"

#define RIG_FACTS ((recording_facts){1, ALL_VITALS, true})

typedef struct {
    stream in;
    recording_encoder *encoder;
    uint32_t checksum;
    buffer file;
    buffer calls; /* what `in` was given, a line for each call */
    struct {
        size_t *items;
        size_t count, capacity;
    } ends; /* of the header and of each record */
    series_table *table;
    moment now;
} rig;

/* The rig may not move afterwards. Its stream has a target. */
void rig_start(rig *made);
/* Drains it, and adds the closing record. */
void rig_close(rig *made);
void rig_free(rig *made);

/* Adds a body as it is, with the right checksum. */
void rig_add_body(rig *made, span body);

void rig_advance(rig *made, int64_t ns);

/* One tick of ours, a second later, with this `rss`. */
void rig_tick(rig *made, double rss);

/* A second of everything that a stream can hold, with awkward values. */
void rig_add_second(rig *made, seeded *random);

observer transcriber(buffer *calls);

/* RECORDING_ERROR also if it does not open. */
recording_status play_bytes(span bytes, observer listener, error *err);
