/* Cuts what a real runtime sends into messages and objects. It shares no code with the decoders
 * under test, and trusts its input. Each reader returns false at the end of the input. */
#pragma once

#include "fault.h"

typedef struct {
    size_t offset, event_blocks;
    bool is_in_rundown;
} stream_place;

bool read_advertisement(int fd, piece *out);

/* A request or a reply. The step of a request is that of its reply. */
bool read_message(int fd, piece *out);
bool asks_for_walk(const piece *request);

bool read_stream_piece(int fd, stream_place *place, piece *out);
