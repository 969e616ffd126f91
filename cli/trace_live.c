#include "cli/trace_live.h"

#include "base/format.h"
#include "capture/trace_job.h"
#include "cli/errand.h"
#include "cli/messages.h"
#include "cli/result_file.h"
#include "ipc/commands.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define DEFAULT_DURATION_S 10

typedef struct {
    trace_options wanted; /* its plan is ours until there is a job */
    const target *found;
    trace_job *job; /* NULL again once it is done */
    live_trace outcome;
    bool was_told_to_stop;
} live_command;

static void on_resumed(void *context, ipc_answer *answer) {
    (void)answer;
    errand *task = context;
    errand_finish(task, task->code);
}

/* A runtime that waits on the user's port is resumed by the trace, which may never have begun. */
static void give_up(errand *task, const error *failure) {
    const live_command *self = task->context;
    task->code = say_error(failure);
    if (task->chosen->watch.target.kind == TARGET_PORT_LISTEN && self->found->may_be_suspended)
        ipc_ask_to_resume(self->found->channel, on_resumed, task);
    else
        errand_finish(task, task->code);
}

static void on_taken(void *context, const trace_result *result) {
    errand *task = context;
    live_command *self = task->context;
    self->job = NULL;
    self->outcome.found = result->found;
    if (result->file.failure) {
        give_up(task, result->file.failure);
        return;
    }
    if (result->target_ended)
        say("%s exited after %s", self->outcome.subject, format_duration(result->seconds).text);
    if (result->file.path)
        say("wrote %s (%s)", result->file.path, format_size(result->file.bytes).text);
    if (result->target_ended)
        errand_spare_command(
            task, self->was_told_to_stop ? 0 : self->wanted.duration_s - result->seconds);
    errand_finish(task, 0);
}

static void announce(const live_command *self, const options *chosen) {
    static const char *const subjects[] = {[PROFILE_CPU] = "the CPU time",
                                           [PROFILE_ALLOC] = "the allocations",
                                           [PROFILE_EXCEPTIONS] = "the exceptions",
                                           [PROFILE_GC] = "the collections"};
    profile_kind kind = self->wanted.profile.kind;
    bool has_end = isfinite(self->wanted.duration_s);
    say("tracing %s%s of %s %s%s%s", kind <= PROFILE_GC ? subjects[kind] : "the given events",
        kind <= PROFILE_GC && chosen->providers ? " and the given events" : "",
        self->outcome.subject, has_end ? "for " : "until Ctrl-C or its exit",
        has_end ? format_duration(self->wanted.duration_s).text : "",
        has_end ? "; Ctrl-C finishes early" : "");
}

static void begin(errand *task, target *found) {
    live_command *self = task->context;
    snprintf(self->outcome.subject, sizeof self->outcome.subject, "%s (pid %d)", found->who.name,
             found->process.pid);
    self->found = found;
    announce(self, task->chosen);
    self->job = trace_take(found, &self->wanted, (trace_callbacks){task, errand_warn, on_taken});
    self->wanted.plan = (trace_plan){0};
}

static void on_stop(errand *task, bool insists) {
    live_command *self = task->context;
    if (insists)
        errand_leave(task, self->wanted.path ? "part of the trace stays in a hidden " STAGING_PREFIX
                                               "* folder"
                                             : NULL);
    if (!self->was_told_to_stop)
        say("finishing the trace; a second signal leaves at once");
    self->was_told_to_stop = true;
    if (self->job)
        trace_shorten(self->job, 0);
}

static void on_suspend(errand *task) {
    const live_command *self = task->context;
    if (self->job)
        trace_hang_up(self->job,
                      "we were suspended, and a runtime whose stream is not read cannot exit");
}

static void on_beat(errand *task) {
    const live_command *self = task->context;
    if (!self->job)
        return;
    trace_progress progress = trace_get_progress(self->job);
    short_text size = format_size(progress.bytes);
    if (progress.stage == TRACE_ANALYSING)
        say_progress("analysing %s", size.text);
    else if (progress.stage == TRACE_STOPPING)
        say_progress("waiting for the end of the trace, with the names of methods: %s", size.text);
    else if (isfinite(progress.duration_s))
        say_progress("traced %.0f s of %s: %s", floor(progress.seconds),
                     format_duration(progress.duration_s).text, size.text);
    else
        say_progress("traced %.0f s: %s", floor(progress.seconds), size.text);
}

static double duration_of(const options *chosen) {
    if (!chosen->has_duration)
        return DEFAULT_DURATION_S;
    return chosen->watch.duration_s > 0 ? chosen->watch.duration_s : INFINITY;
}

live_trace trace_live(const options *chosen, profile_options wanted, bool is_raw) {
    bool to_stdout = result_goes_to_stdout(chosen);
    if (wanted.kind == PROFILE_ANY && !chosen->providers)
        wanted.kind = PROFILE_CPU;
    live_command self = {.wanted = {.duration_s = duration_of(chosen),
                                    .path = is_raw && !to_stdout ? chosen->output : NULL,
                                    .fd = is_raw && to_stdout ? STDOUT_FILENO : -1,
                                    .files = chosen->watch.captures.dump,
                                    .buffer_mb = chosen->buffer_mb,
                                    .resumes = true,
                                    .wants_profile = true,
                                    .profile = wanted}};
    errand task = {.chosen = chosen,
                   .purpose = "a trace",
                   .context = &self,
                   .gives_signals_back = true,
                   .resumes_runtime = true,
                   .begin = begin,
                   .on_stop = on_stop,
                   .on_suspend = on_suspend,
                   .on_beat = on_beat};
    error failure;
    bool is_planned = trace_plan_make(&self.wanted.plan, wanted.kind, chosen->providers, &failure);
    self.outcome.code = is_planned ? errand_run(&task) : say_error(&failure);
    trace_plan_free(&self.wanted.plan);
    return self.outcome;
}
