/* The line of source that an address of managed code comes from. */
#pragma once

#include "memory/clr/code.h"
#include "memory/pdb_store.h"

/* `address` lies in `code`; of a call, it lies before the return address. Only jitted code has
 * lines. The file lasts as long as the store. */
source_line code_line_at(clr_runtime *clr, pdb_store *pdbs, const clr_code *code, uint64_t address);
