#include "cli/display.h"

#include "base/clock.h"
#include "base/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

enum {
    BUSY_RETRY_MS = 20,
    RETRY_MS = 200,
    LEAVE_WAIT_MS = 300,
    /* Per turn of the loop, so that a paste cannot keep us from the target. */
    MAX_KEYS = 256,
};

struct display {
    uv_loop_t *loop;
    terminal *tty;
    sink *out;
    display_callbacks callbacks;
    fd_watch *keys;
    timer *painter;
    int64_t due_ns; /* 0 while no picture is planned */
    bool on_screen, was_behind;
    buffer bytes;
};

static void send_bytes(display *shown) {
    sink_write(shown->out, buffer_span(&shown->bytes));
    buffer_truncate(&shown->bytes, 0);
}

void display_plan(display *shown, uint64_t delay_ms) {
    int64_t due_ns = clock_steady_ns() + (int64_t)delay_ms * NS_PER_MS;
    if (shown->due_ns && shown->due_ns <= due_ns)
        return;
    shown->due_ns = due_ns;
    timer_start(shown->painter, delay_ms);
}

static void stop_keys(display *shown) {
    fd_watch_free(shown->keys);
    shown->keys = NULL;
}

static void on_keys(void *context) {
    display *shown = context;
    struct pollfd input = {.fd = terminal_input(shown->tty), .events = POLLIN};
    if (poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR))) {
        stop_keys(shown);
        shown->callbacks.on_hang_up(shown->callbacks.context);
        return;
    }
    keypress key = PRESS_NONE;
    for (int count = 0; count < MAX_KEYS && (key = terminal_read_key(shown->tty)) != PRESS_NONE;
         count++) {
        if (key != PRESS_REDRAW)
            shown->callbacks.on_key(shown->callbacks.context, key);
        display_plan(shown, 0);
    }
}

/* libuv makes the descriptor non-blocking, which the shell that shares it would not expect. */
static void start_keys(display *shown) {
    int input = terminal_input(shown->tty);
    if (input < 0)
        return;
    int flags = fcntl(input, F_GETFL);
    shown->keys = fd_watch_new(shown->loop, input, on_keys, shown);
    fcntl(input, F_SETFL, flags);
}

/* Pictures are skipped while the terminal is behind, and while we are in the background. */
static void draw(void *context) {
    display *shown = context;
    shown->due_ns = 0;
    if (sink_backlog(shown->out) || !terminal_enter(shown->tty, &shown->bytes)) {
        display_plan(shown, shown->was_behind ? RETRY_MS : BUSY_RETRY_MS);
        shown->was_behind = true;
        return;
    }
    if (!shown->on_screen)
        start_keys(shown);
    shown->on_screen = true;
    shown->was_behind = false;
    frame screen = terminal_new_frame(shown->tty);
    shown->callbacks.paint(shown->callbacks.context, &screen);
    terminal_draw(shown->tty, &screen, &shown->bytes);
    frame_free(&screen);
    send_bytes(shown);
}

display *display_new(uv_loop_t *loop, terminal *tty, sink *out, display_callbacks callbacks) {
    display *shown = must_alloc(sizeof *shown);
    *shown = (display){.loop = loop, .tty = tty, .out = out, .callbacks = callbacks};
    shown->painter = timer_new(loop, draw, shown);
    return shown;
}

void display_leave(display *shown) {
    stop_keys(shown);
    timer_stop(shown->painter);
    shown->due_ns = 0;
    if (!shown->on_screen)
        return;
    shown->on_screen = false;
    terminal_leave(shown->tty, &shown->bytes);
    send_bytes(shown);
    sink_wait(shown->out, LEAVE_WAIT_MS);
}

void display_print(display *shown, int bottom) {
    display_leave(shown);
    frame screen = terminal_new_frame(shown->tty);
    shown->callbacks.paint(shown->callbacks.context, &screen);
    for (int row = 0; row < screen.height - bottom; row++) {
        frame_add_row_text(&screen, row, &shown->bytes);
        buffer_add_char(&shown->bytes, '\n');
    }
    frame_free(&screen);
    send_bytes(shown);
    sink_wait(shown->out, LEAVE_WAIT_MS);
}

bool display_has_keys(const display *shown) {
    return shown->keys != NULL;
}

void display_free(display *shown) {
    display_leave(shown);
    timer_free(shown->painter);
    terminal_close(shown->tty);
    buffer_free(&shown->bytes);
    free(shown);
}
