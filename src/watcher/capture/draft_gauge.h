/* How much of a dump has been written. The file is looked at on the thread pool. */
#pragma once

#include "ipc/loop.h"

typedef struct draft_gauge draft_gauge;

/* `folder` holds the draft, and stays the caller's. */
draft_gauge *draft_gauge_new(uv_loop_t *loop, int folder);

/* The size at the last look, or NaN before the first. Starts the next look. */
double draft_gauge_read(draft_gauge *gauge);

/* Accepts NULL, and does not wait for a look under way. */
void draft_gauge_free(draft_gauge *gauge);
