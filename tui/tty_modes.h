/* The terminal's modes, and putting them back on every way out that can be caught. */
#pragma once

#include <stdbool.h>

/* Whether changing the terminal would not disturb another job, nor stop us. */
bool tty_is_ours(int fd);

/* Keys come one by one, unechoed, and Ctrl-S does nothing. If a signal is about to kill us, the
 * modes are put back and `exit_sequence` is written first. */
void tty_modes_enter(int fd, const char *exit_sequence);
void tty_modes_leave(void);
