/* Which of the sessions for counters a target can afford, as its headroom comes and goes. */
#pragma once

#include "proc/headroom.h"

typedef enum {
    ALLOW_NOTHING,
    ALLOW_COUNTERS, /* and GC events */
    ALLOW_METERS,   /* too */
} allowance_level;

/* Starts zeroed. */
typedef struct {
    allowance_level level;
    int64_t rise_after_ns;
} allowance;

/* Sets the level, to at most `wanted`. Sessions take less room to keep than to open, so it matters
 * whether they `are_open`. Returns false, and says why, if it is below `wanted` for want of room.
 */
bool allowance_review(allowance *self, const headroom *room, allowance_level wanted, bool are_open,
                      int64_t now_ns, error *why);
