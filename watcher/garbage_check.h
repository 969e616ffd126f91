/* Only a gen 2 GC tells old garbage from a leak. So before a rule on `memory` fires for a heap that
 * may be mostly garbage, the runtime is asked for one: a far shorter pause than a needless dump. */
#pragma once

#include "target/target.h"
#include "triggers/triggers.h"

typedef struct garbage_check garbage_check;

/* `watched` and `out` must outlive it. */
garbage_check *garbage_check_new(const target *watched, const stream *out);
void garbage_check_free(garbage_check *self);

/* Whether a rule would fire at `percent`, and not at the `proven` part of that. */
bool garbage_check_is_due(const garbage_check *self, const triggers *rules, double percent,
                          double proven);
void garbage_check_start(garbage_check *self);

/* From its start until a gen 2 GC has been noted, or none can be expected any more. */
bool garbage_check_is_awaited(const garbage_check *self);
void garbage_check_note_full_gc(garbage_check *self, double live_bytes);
/* As of the last; 0 before the first. */
double garbage_check_live_bytes(const garbage_check *self);
