/* Reads values of the runtime into the trees of an inspection. */
#pragma once

#include "analysis/inspect/inspection.h"
#include "analysis/interned.h"
#include "memory/clr/values.h"

#define VALUE_MAX_BYTES (64U << 20)  /* of all that one reader makes; work counts too */
#define VALUE_MAX_UNITS 200          /* of a string */
#define VALUE_MAX_ROOT_UNITS 1000000 /* of one that was asked for by itself */

typedef struct {
    clr_runtime *clr;
    inspection *found; /* is told of what is missing */
    size_t most_items;
    size_t bytes;
    uint64_t steps_left;
    interned opened; /* pairs of an address and a depth */
} value_reader;

value_reader value_reader_start(clr_runtime *clr, inspection *found, size_t most_items);
void value_reader_end(value_reader *self);
/* Once it is false, the inspection is marked as cut short. */
bool value_reader_has_room(value_reader *self);

/* `depth` is how many references to follow from it; at -1 an object is only named. */
value_node value_read(value_reader *self, clr_value value, int depth, size_t most_units);
value_node value_read_constant(const metadata *tables, uint32_t field_row);
/* Appends the start of a string; false if the image lacks it. */
bool value_add_string(buffer *out, clr_runtime *clr, clr_object string, size_t most_units);
