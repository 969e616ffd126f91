/* Gives a store of PDBs its files. */
#pragma once

#include "memory/pdb_store.h"
#include "proc/process.h"

/* Paths lead into the root that `target` has now, or with NULL into ours. Only plain files are
 * read. The store does not borrow the process. */
pdb_store *pdb_files_open(const process *target);
