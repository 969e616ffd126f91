#include "base/memory.h"
#include "base/text.h"
#include "capture/notes.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/messages.h"
#include "cli/sample_output.h"
#include "cli/watch_run.h"
#include "output/event_text.h"
#include "output/report.h"
#include "output/stacks_report.h"
#include "tui/layout.h"
#include "tui/widgets.h"
#include "watcher/investigator.h"
#include "watcher/sessions/counter_sessions.h"

#include <stdio.h>
#include <unistd.h>

enum {
    /* Gathers the bursts of one tick into one picture. */
    DRAW_DELAY_MS = 20,
    /* The runtime's part of a tick comes about 100 ms after the kernel's. */
    RUNTIME_WAIT_MS = 300,
    PROGRESS_MS = 200,
    PROFILE_S = 5,
    OUTPUT_DELAY_MS = 100,
};

typedef struct {
    watch_run run;
    const options *chosen;
    display *shown;
    view state;
    bool has_news;
    investigator *inquiry; /* while one runs */
    buffer steps;          /* that it has taken, a line each */
} monitor;

static view_progress describe_capture(const capture_progress *capture, int64_t now_ns) {
    view_progress shown = {capture->is_running, ns_to_seconds(now_ns - capture->since_ns),
                           capture->share, capture->activity, ""};
    text_copy(shown.detail, sizeof shown.detail, capture->detail);
    return shown;
}

static void show_stacks(view *state, stack_summary *summary) {
    buffer subject = {0};
    buffer text = {0};
    buffer_printf(&subject, "At %s UTC%s", time_of_day(state->live->now.unix_ms).text,
                  summary->has_objects ? "" : ", by the sampler, which cannot see locks");
    stacks_add_text(&text, summary, subject.data);
    view_show_stacks(state, buffer_release(&text), summary->deadlocks.count);
    buffer_free(&subject);
    stack_summary_free(summary);
}

static void on_result(void *context, const capture_result *result) {
    monitor *self = context;
    if (result->heap)
        view_show_snapshot(&self->state, result->heap);
    if (result->profile)
        view_show_profile(&self->state, result->profile);
    if (result->stacks)
        show_stacks(&self->state, result->stacks);
    display_plan(self->shown, 0);
}

static capture_request request_for(view_wish wish, const view *state) {
    if (wish == WISH_DUMP)
        return (capture_request){.kind = CAPTURE_OF_DUMP, .output = OUTPUT_FILE};
    if (wish == WISH_SNAPSHOT)
        return (capture_request){.kind = CAPTURE_OF_HEAP, .analyses = true, .prefers_memory = true};
    if (wish == WISH_STACKS)
        return capture_stacks_request(false);
    return (capture_request){.kind = CAPTURE_OF_TRACE,
                             .analyses = true,
                             .duration_s = PROFILE_S,
                             .profile.kind = state->profile.wanted};
}

static void paint(void *context, frame *screen) {
    monitor *self = context;
    view *state = &self->state;
    state->dump.is_running = false;
    state->is_leaving = self->run.runner.wants_to_leave;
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
    runner_quit(&((monitor *)context)->run.runner);
}

static const char *explain(error *failure) {
    size_t length = strlen(failure->cause);
    if (failure->remedy[0])
        snprintf(failure->cause + length, sizeof failure->cause - length, "; %s", failure->remedy);
    return failure->cause;
}

static void show_step(void *context, const char *sentence) {
    monitor *self = context;
    buffer_add_text(&self->steps, "  ");
    text_add_printable(&self->steps, sentence);
    buffer_add_char(&self->steps, '\n');
    view_show_findings(&self->state, must_strdup(self->steps.data), false);
    display_plan(self->shown, 0);
}

static void show_findings(void *context) {
    monitor *self = context;
    const evidence *known = investigator_evidence(self->inquiry);
    conclusion *drawn = conclusion_draw(known, known->watched);
    buffer text = {0};
    investigation_add_text(&text, &(report){.past = known->watched,
                                            .judged = &drawn->judged,
                                            .known = known,
                                            .drawn = drawn});
    view_show_findings(&self->state, buffer_release(&text), true);
    conclusion_free(drawn);
    investigator_free(self->inquiry);
    self->inquiry = NULL;
    display_plan(self->shown, 0);
}

static void investigate(monitor *self) {
    buffer_truncate(&self->steps, 0);
    buffer_add_text(&self->steps, "Investigating. Esc leaves this page, and i comes back to it.\n");
    view_show_findings(&self->state, must_strdup(self->steps.data), false);
    self->inquiry =
        investigator_start(&self->run.runner.loop, &self->run.watch,
                           &(investigator_config){.duration_s = INVESTIGATION_USUAL_S,
                                                  .most_pause_s = INVESTIGATION_MOST_PAUSE_S,
                                                  .past = self->state.live->past,
                                                  .context = self,
                                                  .on_step = show_step,
                                                  .on_finished = show_findings});
}

static void on_key(void *context, keypress key) {
    monitor *self = context;
    view *state = &self->state;
    error failure = {.cause = "the process has exited"};
    view_wish wish = view_press(state, key);
    watcher *watch = self->run.watch;
    capture_request request = request_for(wish, state);
    if (wish == WISH_QUIT)
        quit(self);
    else if ((wish == WISH_DUMP || wish == WISH_SNAPSHOT || wish == WISH_PROFILE ||
              wish == WISH_STACKS) &&
             !(watch && watcher_capture(watch, &request, on_result, self, &failure)))
        view_remark(state, explain(&failure));
    else if (wish == WISH_INVESTIGATION)
        investigate(self);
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
    if (event->kind == EVENT_EXITED && self->inquiry)
        investigator_end(self->inquiry);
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
    redraw(self);
    return self->state.live->past->exited && display_has_keys(self->shown) &&
           !(self->chosen->watch.duration_s > 0) && !trigger_config_has_rule(rules, CAPTURE_NONE);
}

/* What was said on the screen goes with it, so it is said again. */
static void on_finish(void *context) {
    monitor *self = context;
    const model *known = self->state.live;
    if (known->past->exited && !self->run.runner.wants_to_leave) {
        view_press(&self->state, PRESS_ESCAPE);
        display_print(self->shown, 2);
    }
    investigator_free(self->inquiry);
    buffer_free(&self->steps);
    display_free(self->shown);
    for (size_t i = 0; i < known->message_count; i++) {
        const message *said = &known->messages[i];
        if (said->kind == EVENT_OUTPUT)
            say_verbatim(said->text);
        else if (said->kind != EVENT_ATTACHED)
            say("%s", said->text);
    }
    self->run.runner.wants_to_leave = true;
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

static view_source source_of(const capture_options *chosen) {
    return chosen->source == SOURCE_MEMORY    ? VIEW_FROM_MEMORY
           : chosen->source == SOURCE_RUNTIME ? VIEW_FROM_RUNTIME
                                              : VIEW_FROM_EITHER;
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
                              .source = source_of(&config->captures.options),
                              .follows = config->target.follow,
                              .dump_type = dump_type_name(config->captures.options.dump_type),
                              .dump_folder = config->captures.folder}};
    runner_init(&self.run.runner);
    runner_open_data(&self.run.runner, STDOUT_FILENO, "stdout", DATA_SCREEN);
    self.shown = display_new(&self.run.runner.loop, tty, self.run.runner.data,
                             (display_callbacks){&self, paint, on_key, quit});
    model_subscribe(self.state.live, &self.run.out);
    int code = watch_run_to_end(&self.run, chosen,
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
