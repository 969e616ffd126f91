/* The Oddities app, and what `clrwatch heap` says of its dumps. */
#pragma once

#include "heap/hoard.h"

/* `environment` may be NULL. */
app oddities_start(int runtime, const char *const *environment);

/* Every kind of root holds what it should, and the dead objects are left out. */
void check_oddities(const json_t *report);
