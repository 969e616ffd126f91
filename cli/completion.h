/* Tab completion. The scripts in packaging/ know nothing of the options: at each Tab they ask
 * `clrwatch completion --for WORD...`, which answers from the tables that the parser uses. */
#pragma once

#include "base/buffer.h"

#define COMPLETION_SUMMARY "Print the script of Tab completion for bash, zsh or fish"

/* `words` follow "completion", and end with NULL. Returns the exit code. */
int completion_run(char *const *words, buffer *out);
