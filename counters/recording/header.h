/* The map that a recording starts with. */
#pragma once

#include "counters/recording/envelope.h"
#include "counters/recording/format.h"

typedef struct {
    recording_facts facts;
    /* Ours for each of the file's; VITAL_NONE or MAP_PART_COUNT where a later release added it. */
    uint8_t vitals[RECORDING_MAX_NAMES], map_parts[RECORDING_MAX_NAMES];
    size_t vital_count, map_part_count;
    size_t size;
    uint32_t checksum;
} recording_header;

/* Returns the checksum that the first record's runs on from. */
uint32_t recording_header_encode(buffer *out, const recording_facts *facts);

/* `start` is the file's first RECORDING_MAX_HEADER bytes, or all of it. The error's cause reads on
 * from the file's name, as in "is empty". */
bool recording_header_decode(span start, recording_header *header, error *err);
