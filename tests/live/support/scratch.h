/* A folder for one test, removed when it ends. Inside it:
 *   work/     where the test and clrwatch stand; starts empty
 *   target/   where targets stand, so that a path taken as theirs shows
 *   tmp/      everyone's TMPDIR, which holds the diagnostics sockets
 *   logs/     what child processes print */
#pragma once

void scratch_create(void);
void scratch_remove(void);

const char *scratch_path(const char *relative);

/* Letters and digits that no test running beside this one has. */
const char *scratch_id(void);
