/* ncurses, drawing into memory. Its writes would block on a stalled terminal, so the caller takes
 * the bytes and sends them on when it can. There is one terminal to a process. */
#pragma once

#include "tui/frame.h"
#include "tui/keys.h"

typedef struct terminal terminal;

/* NULL unless stdout is a terminal of ours that can show a view. Nothing is changed yet. */
terminal *terminal_open(void);
void terminal_close(terminal *tty);

/* Where keys come from; -1 if nowhere. */
int terminal_input(const terminal *tty);

/* Each adds to `out` what must be sent. Entering fails while we are in the background. */
bool terminal_enter(terminal *tty, buffer *out);
void terminal_leave(terminal *tty, buffer *out);
void terminal_draw(terminal *tty, const frame *screen, buffer *out);

/* An empty frame of the terminal's present size. */
frame terminal_new_frame(const terminal *tty);

/* PRESS_NONE once there is none left. */
keypress terminal_read_key(terminal *tty);
