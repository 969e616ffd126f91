/* A terminal on the loop: keys come in, and pictures go out without ever making the loop wait. */
#pragma once

#include "loop/loop.h"
#include "output/sink.h"
#include "tui/terminal.h"

typedef struct {
    void *context;
    void (*paint)(void *context, frame *screen);
    void (*on_key)(void *context, keypress key); /* a picture follows */
    callback on_hang_up;
} display_callbacks;

typedef struct display display;

/* Takes `tty`, and borrows `out`. Nothing shows before the first display_plan. */
display *display_new(uv_loop_t *loop, terminal *tty, sink *out, display_callbacks callbacks);
/* Leaves the screen first. */
void display_free(display *shown);

/* A picture within this time. */
void display_plan(display *shown, uint64_t delay_ms);
/* Gives the terminal back as it was, until the next display_plan. */
void display_leave(display *shown);
/* Leaves, and prints the last picture as plain lines, but for those at its `bottom`. */
void display_print(display *shown, int bottom);
/* Whether someone could press a key. */
bool display_has_keys(const display *shown);
