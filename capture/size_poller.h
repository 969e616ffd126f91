/* How much of a dump has been written. The file is looked at on the thread pool. */
#pragma once

#include "loop/loop.h"

typedef struct size_poller size_poller;

/* `folder` holds the draft, and stays the caller's. */
size_poller *size_poller_new(uv_loop_t *loop, int folder);

/* The size at the last look, or NaN before the first. Starts the next look. */
double size_poller_read(size_poller *gauge);

/* Accepts NULL, and does not wait for a look under way. */
void size_poller_free(size_poller *gauge);
