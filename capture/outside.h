/* Whether a process can be read from outside. */
#pragma once

#include "proc/process.h"

/* Fails unless we may read its memory, and know its runtime's layout. Stops nothing. */
bool outside_can_read(const process *found, error *err);
