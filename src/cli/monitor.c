#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/sample_output.h"
#include "cli/streaming.h"
#include "output/event_text.h"
#include "tui/layout.h"
#include "tui/table.h"
#include "tui/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    /* Gathers the bursts of one tick into one picture. */
    DRAW_DELAY_MS = 20,
    RETRY_MS = 200,
    LEAVE_WAIT_MS = 300,
};

typedef struct {
    streaming run;
    terminal *tty;
    view state;
    fd_watch *keys;
    timer *painter;
    bool on_screen, draw_planned, found;
    buffer bytes;
} monitor;

static void send_bytes(monitor *self) {
    sink_write(self->run.data, buffer_span(&self->bytes));
    buffer_truncate(&self->bytes, 0);
}

static void plan_drawing(monitor *self, uint64_t delay_ms) {
    if (!self->draw_planned || delay_ms == 0)
        timer_start(self->painter, delay_ms);
    self->draw_planned = true;
}

static void stop_keys(monitor *self) {
    fd_watch_free(self->keys);
    self->keys = NULL;
}

static void on_keys(void *context) {
    monitor *self = context;
    view_command command = VIEW_RESUME;
    struct pollfd input = {.fd = terminal_input(self->tty), .events = POLLIN};
    if (poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR))) {
        stop_keys(self);
        streaming_quit(&self->run);
        return;
    }
    for (input_kind kind = terminal_read_key(self->tty, &command); kind != INPUT_NONE;
         kind = terminal_read_key(self->tty, &command)) {
        if (kind == INPUT_QUIT) {
            streaming_quit(&self->run);
        } else if (kind == INPUT_COMMAND) {
            view_apply(&self->state, command);
        }
        plan_drawing(self, 0);
    }
}

/* libuv makes the descriptor non-blocking, which the shell that shares it would not expect. */
static void start_keys(monitor *self) {
    int input = terminal_input(self->tty);
    if (input < 0)
        return;
    int flags = fcntl(input, F_GETFL);
    self->keys = fd_watch_new(&self->run.loop, input, on_keys, self);
    fcntl(input, F_SETFL, flags);
}

/* Frames are skipped while the terminal is behind, and while we are in the background. */
static void draw(void *context) {
    monitor *self = context;
    self->draw_planned = false;
    if (sink_backlog(self->run.data) || !terminal_enter(self->tty, &self->bytes)) {
        plan_drawing(self, RETRY_MS);
        return;
    }
    if (!self->on_screen)
        start_keys(self);
    self->on_screen = true;
    frame screen = terminal_new_frame(self->tty);
    layout_view(&self->state, &screen);
    terminal_draw(self->tty, &screen, &self->bytes);
    frame_free(&screen);
    send_bytes(self);
}

static void redraw(void *context) {
    monitor *self = context;
    if (self->found)
        plan_drawing(self, 0);
}

static void leave_screen(void *context) {
    monitor *self = context;
    stop_keys(self);
    self->on_screen = false;
    terminal_leave(self->tty, &self->bytes);
    send_bytes(self);
    sink_wait(self->run.data, LEAVE_WAIT_MS);
}

static void on_target(void *context, const target_label *label, moment time) {
    (void)time;
    monitor *self = context;
    self->found = true;
    view_note_target(&self->state, label);
}

static void on_sample(void *context, const sample *taken) {
    view_note_sample(&((monitor *)context)->state, taken);
}

static void on_tick(void *context, tick_kind kind, moment time) {
    view_note_tick(&((monitor *)context)->state, kind, time);
}

static void on_event(void *context, const stream_event *event) {
    monitor *self = context;
    buffer text = {0};
    event_describe(&text, event);
    if (self->found) {
        view_note_message(&self->state, event->kind, buffer_text(&text));
        if (event->remedy)
            view_note_message(&self->state, EVENT_NOTE, event->remedy);
    } else if (event->kind == EVENT_OUTPUT) {
        say_verbatim(buffer_text(&text));
    } else {
        say_event(event);
    }
    buffer_free(&text);
}

static void on_flush(void *context) {
    monitor *self = context;
    if (self->found && self->state.changed)
        plan_drawing(self, DRAW_DELAY_MS);
}

/* The figures of a process that has died are worth keeping in sight. */
static void print_last_table(monitor *self) {
    frame size = terminal_new_frame(self->tty);
    view_apply(&self->state, VIEW_RESUME);
    view_refresh(&self->state);
    size_t lines = table_count_lines(&self->state);
    frame page = frame_new(size.width, lines + 1, size.unicode);
    table_draw(&self->state, &page, 0, 0, lines);
    for (size_t row = 0; row < page.height; row++)
        buffer_printf(&self->bytes, "%s\n", buffer_text(&page.lines[row].text));
    frame_free(&page);
    frame_free(&size);
    send_bytes(self);
    sink_wait(self->run.data, LEAVE_WAIT_MS);
}

/* What was said on the screen goes with it, so it is said again. */
static void on_finish(void *context) {
    monitor *self = context;
    leave_screen(self);
    timer_free(self->painter);
    if (self->state.exited && !self->run.wants_to_leave)
        print_last_table(self);
    for (size_t i = 0; i < self->state.message_count; i++) {
        const view_message *message = &self->state.messages[i];
        if (message->kind == EVENT_OUTPUT)
            say_verbatim(message->text);
        else
            say("%s", message->text);
    }
    self->run.wants_to_leave = true;
}

static int monitor_in_lines(const options *chosen) {
    writer_config config = {.format = FORMAT_PLAIN,
                            .interval_s = chosen->watch.interval_s,
                            .show_deltas = chosen->show_deltas};
    output_file file;
    error never;
    output_file_open(&file, "-", "", false, &never);
    return sample_output_run(chosen, &config, &file);
}

int command_monitor(options *chosen) {
    options_default_counters(chosen, RUNTIME_PROVIDER "," VITALS_PROVIDER);
    monitor self = {
        .tty = terminal_open(),
        .state = {.interval_s = chosen->watch.interval_s, .show_deltas = chosen->show_deltas}};
    if (!self.tty)
        return monitor_in_lines(chosen);
    chosen->watch.keeps_output = chosen->watch.captures.hook.keeps_output = true;
    streaming_init(&self.run);
    self.run.data = sink_new(STDOUT_FILENO, false);
    self.painter = timer_new(&self.run.loop, draw, &self);
    int code = streaming_run(&self.run, chosen,
                             (frontend){.observer = {.context = &self,
                                                     .on_target = on_target,
                                                     .on_sample = on_sample,
                                                     .on_tick = on_tick,
                                                     .on_event = on_event,
                                                     .on_flush = on_flush},
                                        .on_suspend = leave_screen,
                                        .on_resume = redraw,
                                        .on_resize = redraw,
                                        .on_finish = on_finish});
    terminal_close(self.tty);
    view_free(&self.state);
    buffer_free(&self.bytes);
    return code;
}
