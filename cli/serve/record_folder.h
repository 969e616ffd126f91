/* --record under serve: a file for each process, opened and closed without holding the rest up. */
#pragma once

#include "cli/recorder.h"

typedef struct record_folder record_folder;

/* Makes the folder if only its last part is missing. Borrows `chosen`. */
record_folder *record_folder_open(uv_loop_t *loop, const options *chosen, error *err);

/* For the process that `out` has just attached to. NULL, with a warning down `out`, on failure. */
recorder *record_folder_begin(record_folder *folder, const stream *out);

/* Takes it back, and closes it once it is written. */
void record_folder_end(record_folder *folder, recorder *ended);

/* Waits a while for what is unwritten. False if some recording is not whole. Accepts NULL. */
bool record_folder_close(record_folder *folder);
