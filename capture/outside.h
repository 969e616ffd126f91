/* Whether a process can be read from outside. No check stops it. */
#pragma once

#include "target/target.h"

/* Fails unless we may read its memory, and know its runtime's layout. */
bool outside_can_read(const process *found, error *err);

/* The same, and that we may stop it. Returns clr_find_gc_flag's address; 0 for a failure. */
uint64_t outside_can_copy(const process *found, error *err);

/* Whether the process that we see is the one that has the runtime. */
bool outside_check_reach(const target *watched, error *err);
