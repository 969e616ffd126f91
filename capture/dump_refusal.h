/* Whether a dump that createdump gave up on may succeed if it is asked for again. */
#pragma once

#include "target/target.h"

/* createdump stops the threads one by one, and may give up if one ends meanwhile. `cause` holds
 * what the runtime said, and `pause_ms` is how long it took to say it. */
bool dump_refusal_may_pass(const target *watched, const char *cause, double pause_ms);
