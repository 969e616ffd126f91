#include "capture/dump_notes.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/messages.h"
#include "cli/sample_output.h"
#include "cli/streaming.h"
#include "output/event_text.h"
#include "tui/layout.h"
#include "watcher/sessions/counter_sessions.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* Gathers the bursts of one tick into one picture. */
    DRAW_DELAY_MS = 20,
    /* The runtime's part of a tick comes about 100 ms after the kernel's. */
    RUNTIME_WAIT_MS = 300,
    PROGRESS_MS = 200,
    OUTPUT_DELAY_MS = 100,
};

typedef struct {
    streaming run;
    const options *chosen;
    display *shown;
    view state;
    bool has_news;
} monitor;

static view_progress describe_capture(const capture_progress *capture, int64_t now_ns) {
    view_progress shown = {capture->is_running, ns_to_seconds(now_ns - capture->since_ns),
                           capture->written / capture->expected, "Dumping",
                           "The process stands still meanwhile."};
    const snapshot_progress *snapshot = &capture->snapshot;
    if (capture->kind == ACTION_HEAP) {
        shown.activity = "Snapshot";
        shown.share = snapshot->stage == SNAPSHOT_ANALYSING ? snapshot->percent / 100.0 : NAN;
        if (snapshot->stage != SNAPSHOT_WALKING)
            snprintf(shown.detail, sizeof shown.detail, "%s %s objects",
                     snapshot->stage == SNAPSHOT_READING ? "Read" : "Analysing",
                     format_grouped((double)snapshot->objects).text);
    } else if (capture->kind == ACTION_TRACE) {
        shown.activity = "Tracing";
        shown.share = capture->trace.seconds / capture->trace.duration_s;
        snprintf(shown.detail, sizeof shown.detail, "%s read",
                 format_size(capture->trace.bytes).text);
    } else if (capture->written > 0) {
        snprintf(shown.detail, sizeof shown.detail, "%s written",
                 format_size(capture->written).text);
    }
    return shown;
}

static void on_snapshot(void *context, heap_summary *summary) {
    monitor *self = context;
    if (summary)
        view_show_snapshot(&self->state, summary);
    display_plan(self->shown, 0);
}

static void on_profile(void *context, profile *found) {
    monitor *self = context;
    if (found)
        view_show_profile(&self->state, found);
    display_plan(self->shown, 0);
}

static void paint(void *context, frame *screen) {
    monitor *self = context;
    view *state = &self->state;
    state->dump.is_running = false;
    state->is_leaving = self->run.wants_to_leave;
    if (self->run.watch) {
        capture_progress dump = watcher_capture_progress(self->run.watch);
        int64_t now_ns = clock_steady_ns();
        model_note_rules(state->live, watcher_rules(self->run.watch), now_ns);
        state->dump = describe_capture(&dump, now_ns);
    }
    if (state->dump.is_running)
        display_plan(self->shown, PROGRESS_MS);
    layout_view(state, screen);
}

static void quit(void *context) {
    streaming_quit(&((monitor *)context)->run);
}

static const char *explain(error *failure) {
    size_t length = strlen(failure->cause);
    if (failure->remedy[0])
        snprintf(failure->cause + length, sizeof failure->cause - length, "; %s", failure->remedy);
    return failure->cause;
}

static void on_key(void *context, keypress key) {
    monitor *self = context;
    view *state = &self->state;
    error failure = {.cause = "the process has exited"};
    view_wish wish = view_press(state, key);
    watcher *watch = self->run.watch;
    if (wish == WISH_QUIT)
        quit(self);
    else if ((wish == WISH_DUMP && !(watch && watcher_dump_now(watch, &failure))) ||
             (wish == WISH_SNAPSHOT &&
              !(watch && watcher_snapshot_now(watch, on_snapshot, self, &failure))) ||
             (wish == WISH_PROFILE && !(watch && watcher_trace_now(watch, state->profile.wanted,
                                                                   on_profile, self, &failure))))
        view_remark(state, explain(&failure));
    else if (wish == WISH_RULE)
        view_answer_rule(state, watch && watcher_add_rule(watch, state->typed.data, &failure)
                                    ? NULL
                                    : explain(&failure));
}

static void redraw(void *context) {
    monitor *self = context;
    if (self->state.live->found)
        display_plan(self->shown, 0);
}

static void leave_screen(void *context) {
    display_leave(((monitor *)context)->shown);
}

static void on_sample(void *context, const sample *taken) {
    monitor *self = context;
    self->has_news |= self->state.tab == TAB_COUNTERS && taken->series->source != SOURCE_VITAL;
}

static void on_tick(void *context, tick_kind kind, moment time) {
    (void)kind;
    (void)time;
    ((monitor *)context)->has_news = true;
}

static void on_event(void *context, const stream_event *event) {
    monitor *self = context;
    buffer text = {0};
    event_describe_fully(&text, event);
    if (self->state.live->found)
        model_note_event(self->state.live, event, buffer_text(&text));
    else if (event->kind == EVENT_OUTPUT)
        say_verbatim(buffer_text(&text));
    else
        say_event(event);
    buffer_free(&text);
    /* Else older figures would pass for its last. */
    if (event->kind == EVENT_EXITED)
        view_set_paused(&self->state, false);
    if (event->kind != EVENT_OUTPUT)
        redraw(self);
    else if (self->state.live->found && self->state.tab == TAB_EVENTS && !self->state.paused)
        display_plan(self->shown, OUTPUT_DELAY_MS);
}

/* One picture for each tick, once all of it has come. */
static void on_flush(void *context) {
    monitor *self = context;
    const model *known = self->state.live;
    bool is_first = known->past->ticks <= 1;
    if (known->found && self->has_news && !self->state.paused)
        display_plan(self->shown,
                     known->awaits_runtime && !is_first ? RUNTIME_WAIT_MS : DRAW_DELAY_MS);
    self->has_news = false;
}

/* The figures of a process that has died are worth keeping in sight. With --duration or a gate,
 * nobody may be there to press a key. */
static bool lingers(void *context) {
    monitor *self = context;
    const trigger_config *rules = &self->chosen->watch.captures.triggers;
    self->state.has_ended = true;
    bool stays = self->state.live->past->exited && display_has_keys(self->shown) &&
                 !(self->chosen->watch.duration_s > 0);
    for (size_t i = 0; i < rules->rule_count; i++)
        stays &= rules->rules[i].action != ACTION_FAIL;
    redraw(self);
    return stays;
}

/* What was said on the screen goes with it, so it is said again. */
static void on_finish(void *context) {
    monitor *self = context;
    const model *known = self->state.live;
    if (known->past->exited && !self->run.wants_to_leave) {
        view_press(&self->state, PRESS_ESCAPE);
        display_print(self->shown, 2);
    }
    display_free(self->shown);
    for (size_t i = 0; i < known->message_count; i++) {
        const message *said = &known->messages[i];
        if (said->kind == EVENT_OUTPUT)
            say_verbatim(said->text);
        else if (said->kind != EVENT_ATTACHED)
            say("%s", said->text);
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
    watcher_config *config = &chosen->watch;
    options_default_counters(chosen, RUNTIME_PROVIDER "," VITALS_PROVIDER);
    terminal *tty = terminal_open();
    if (!tty)
        return monitor_in_lines(chosen);
    config->keeps_output = config->captures.hook.keeps_output = config->is_viewed = true;
    /* One who asks only for the kernel's vitals may have no runtime to reach. */
    config->also_needed = counter_sessions_are_needed(config->shown) || chosen->record
                              ? ALL_VITALS
                              : vitals_from(FROM_KERNEL);
    monitor self = {.chosen = chosen,
                    .state = {.live = model_new(config->interval_s),
                              .tab = chosen->has_counters ? TAB_COUNTERS : TAB_OVERVIEW,
                              .table.shows_deltas = chosen->show_deltas,
                              .lacks_runtime = !watcher_reaches_runtime(config),
                              .follows = config->target.follow,
                              .dump_type = dump_type_name(config->captures.dump.type),
                              .dump_folder = config->captures.folder}};
    streaming_init(&self.run);
    self.run.data = sink_new(STDOUT_FILENO, false);
    self.shown = display_new(&self.run.loop, tty, self.run.data,
                             (display_callbacks){&self, paint, on_key, quit});
    model_subscribe(self.state.live, &self.run.out);
    int code = streaming_run(&self.run, chosen,
                             (frontend){.observer = {.context = &self,
                                                     .on_sample = on_sample,
                                                     .on_tick = on_tick,
                                                     .on_event = on_event,
                                                     .on_flush = on_flush},
                                        .on_suspend = leave_screen,
                                        .on_resume = redraw,
                                        .on_resize = redraw,
                                        .lingers = lingers,
                                        .on_finish = on_finish});
    view_free(&self.state);
    return code;
}
