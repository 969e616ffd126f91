/* Whether a process can be read from outside. Neither check stops it. */
#pragma once

#include "proc/process.h"

/* Fails unless we may read its memory, and know its runtime's layout. */
bool outside_can_read(const process *found, error *err);

/* The same, and that we may stop it. Returns clr_find_gc_flag's address; 0 for a failure. */
uint64_t outside_can_copy(const process *found, error *err);
