/* Threads' stacks, locks, exceptions and async methods out of a runtime's memory. Does no I/O. */
#pragma once

#include "analysis/stacks/summary.h"
#include "memory/clr/runtime.h"
#include "memory/pdb_store.h"

/* NULL, with ERROR_UNSUPPORTED, for a release or a processor whose stacks we cannot read. Damage
 * gives a summary with a shortfall. Without `pdbs`, frames have no lines. */
stack_summary *stacks_source_read(clr_runtime *clr, pdb_store *pdbs, bool shows_values, error *err);
