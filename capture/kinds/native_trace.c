/* A profile from the kernel's sampler. The source only says who names the managed code: the
 * target's memory as the samples come, or else its runtime, in a rundown at the end. */
#include "base/file.h"
#include "base/format.h"
#include "capture/bulk_session.h"
#include "capture/dump_checks.h"
#include "capture/native/recorder.h"
#include "capture/nettrace/profile_encoder.h"
#include "capture/outside.h"
#include "capture/trace_plan.h"
#include "memory/clr/stack_layout.h"
#include "memory/image/process.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define READINESS_POLL_MS 50
#define RUNDOWN_DELAY_S 0.001
#define RUNDOWN_TIMEOUT_S 60
#define RUNDOWN_BUFFER_MB 16

typedef struct {
    recorder_signals signals;
    native_recorder *recorder;
    bool reads_memory;
    error unreadable;
    profile_decoder *rundown;
    timer *readiness;
} native_trace;

static double duration_of(const capture_job *job) {
    return job->request.duration_s > 0 ? job->request.duration_s : TRACE_DEFAULT_S;
}

/* A runtime that has not started has nothing to find yet. */
static bool check_memory(const target *watched, error *err) {
    if (watched->runtime.major &&
        !clr_stack_layout_check((int)watched->runtime.major, IMAGE_OWN_MACHINE, err))
        return false;
    if (!target_is_suspended(watched))
        return outside_can_read(&watched->process, err);
    image *space = process_image_open(&watched->process, err);
    bool can_read = space != NULL;
    image_free(space);
    return can_read;
}

static bool check(capture_job *job, error *err) {
    native_trace *self = job->state;
    const target *watched = job->watched;
    capture_source source = job->request.options.source;
    job->is_unwanted = true; /* another source would get no further with the kernel */
    if (!watched->visible)
        return fail(err, ERROR_UNREACHABLE,
                    "the target is outside our pid namespace, so it cannot be sampled") ||
               with_remedy(err, "share its pids, or use --profile cpu or alloc");
    self->reads_memory = source != SOURCE_RUNTIME && check_memory(watched, &self->unreadable);
    if (source == SOURCE_MEMORY && !self->reads_memory) {
        *err = self->unreadable;
        err->code = ERROR_UNREACHABLE;
        return false;
    }
    job->result.source = self->reads_memory ? SOURCE_MEMORY : SOURCE_RUNTIME;
    recorder_config config = {
        .kind = job->request.profile.kind,
        .target = &watched->process,
        .runtime_major = watched->runtime.major,
        .reads_memory = self->reads_memory,
        .why_no_probes = source == SOURCE_MEMORY ? "--source memory writes nothing to it" : NULL,
        .duration_s = duration_of(job)};
    return capture_open_file(job, err) && capture_check_file(job, 0, err) &&
           (self->recorder = native_recorder_open(&config, &self->signals, err));
}

static bool on_event(capture_job *job, const nettrace_event *event, uint32_t pointer_size) {
    profile_decoder_add(((native_trace *)job->state)->rundown, event, pointer_size);
    return strcmp(event->metadata->provider, RUNDOWN_PROVIDER) == 0;
}

static void do_without_names(capture_job *job, error why) {
    job->result.shortfall = "managed frames lack their names";
    error_add_context(&why, "%s", job->result.shortfall);
    capture_warn(job, &why);
}

static void on_end(capture_job *job, const bulk_facts *facts) {
    if (!facts->saw_end_mark)
        do_without_names(job, facts->failure.code
                                  ? facts->failure
                                  : (error){.cause = "the runtime hung up on its list of them"});
}

static void ask_for_names(capture_job *job) {
    static const trace_provider nothing = {GC_PROVIDER, 1, 1, NULL};
    native_trace *self = job->state;
    self->rundown = profile_decoder_new((profile_options){.kind = PROFILE_CPU});
    bulk_session_start(job, &(bulk_config){.request = {.providers = &nothing,
                                                       .provider_count = 1,
                                                       .buffer_mb = RUNDOWN_BUFFER_MB,
                                                       .rundown = true},
                                           .is_not_copied = true,
                                           .most_backlog = INFINITY,
                                           .stop_at_bytes = INFINITY,
                                           .duration_s = RUNDOWN_DELAY_S,
                                           .timeout_s = RUNDOWN_TIMEOUT_S,
                                           .if_not_started = "it has no code to name",
                                           .on_event = on_event,
                                           .on_end = on_end});
}

static void record(void *context) {
    capture_job *job = context;
    native_trace *self = job->state;
    const target *watched = job->watched;
    if (!native_recorder_run(self->recorder, &job->result.failure) || self->reads_memory)
        return;
    error why = self->unreadable;
    self->unreadable = (error){0};
    if (!watched->channel || !target_check_running(watched, &why) ||
        !capture_check_headroom(watched, WORK_TRACE, &job->request.options, &why))
        self->unreadable = why;
}

static void on_recorded(void *context) {
    capture_job *job = context;
    const native_trace *self = job->state;
    capture_result *result = &job->result;
    timer_free(self->readiness);
    result->status = CAPTURE_FAILED;
    result->was_under_way = true;
    result->seconds = ns_to_seconds(clock_steady_ns() - self->signals.began_ns);
    result->target_ended = target_has_exited(job->watched);
    if (self->signals.is_cancelled)
        result->failure = job->cancellation;
    if (!result->failure.code && !self->reads_memory && !self->unreadable.code) {
        ask_for_names(job);
        return;
    }
    if (!result->failure.code && !self->reads_memory)
        do_without_names(job, self->unreadable);
    capture_conclude(job);
}

/* For a user who waits to set the leak off. */
static void say_when_ready(void *context) {
    const capture_job *job = context;
    const native_trace *self = job->state;
    if (!self->signals.is_ready)
        timer_start(self->readiness, READINESS_POLL_MS);
    else
        capture_note(job, self->signals.has_probes ? "now watching its page faults and its malloc"
                                                   : "now watching its page faults");
}

static void start(capture_job *job) {
    native_trace *self = job->state;
    self->readiness = timer_new(job->loop, say_when_ready, job);
    if (job->request.profile.kind == PROFILE_NATIVE_ALLOC)
        say_when_ready(job);
    if (self->unreadable.code && job->watched->channel) {
        buffer note = {0};
        buffer_printf(&note, "the runtime will name its code at the end: %s",
                      self->unreadable.cause);
        capture_note(job, note.data);
        buffer_free(&note);
    }
    target_resume(job->watched);
    loop_offload(job->loop, record, on_recorded, job);
}

static void write_trace(capture_job *job, const profile *found) {
    buffer bytes = {0};
    int fd = job->request.output == OUTPUT_FILE ? job->file.fd : STDOUT_FILENO;
    profile_encode_nettrace(&bytes, found);
    job->result.bytes = (double)bytes.size;
    if (capture_check_file(job, job->result.bytes, &job->result.failure) &&
        file_write_all(fd, bytes.data, bytes.size) != bytes.size)
        error_set(&job->result.failure, ERROR_IO, "cannot write the trace: %s", strerror(errno));
    buffer_free(&bytes);
}

static void conclude(capture_job *job) {
    native_trace *self = job->state;
    capture_result *result = &job->result;
    if (result->was_under_way && !result->failure.code) {
        result->profile = native_recorder_profile(
            self->recorder,
            self->rundown ? profile_decoder_symbols(self->rundown) : &(symbol_table){0});
        if (result->profile->lost_events && !result->shortfall &&
            result->profile->kind == PROFILE_NATIVE_CPU)
            result->shortfall = "the kernel's buffer overflowed, so samples are missing";
        if (job->request.output != OUTPUT_NONE)
            write_trace(job, result->profile);
    }
    if (!job->request.analyses) {
        profile_free(result->profile);
        result->profile = NULL;
    }
    profile_decoder_free(self->rundown);
    native_recorder_free(self->recorder);
}

static void describe(capture_job *job, capture_progress *progress) {
    const native_trace *self = job->state;
    int64_t began_ns = self->signals.began_ns;
    double seconds = began_ns ? ns_to_seconds(clock_steady_ns() - began_ns) : 0;
    progress->share = fmin(seconds / duration_of(job), 1);
    snprintf(progress->detail, sizeof progress->detail, "The kernel samples it");
    if (seconds > duration_of(job) || self->signals.should_finish)
        snprintf(progress->line, sizeof progress->line, "finishing the profile");
    else if (isfinite(duration_of(job)))
        snprintf(progress->line, sizeof progress->line, "sampled %.0f s of %s", floor(seconds),
                 format_duration(duration_of(job)).text);
    else
        snprintf(progress->line, sizeof progress->line, "sampled %.0f s", floor(seconds));
}

static void finish_early(capture_job *job) {
    ((native_trace *)job->state)->signals.should_finish = true;
}

/* Returns once the probes are gone, since nobody may watch their cost afterwards. */
static void cancel(capture_job *job, const error *why) {
    native_trace *self = job->state;
    if (job->session) {
        bulk_session_cancel(job, why);
        return;
    }
    self->signals.is_cancelled = true;
    while (self->signals.has_probes)
        usleep(1000);
}

const capture_method native_trace_method = {
    .extension = ".trace.nettrace",
    .activity = "Tracing",
    .state_size = sizeof(native_trace),
    .check = check,
    .start = start,
    .conclude = conclude,
    .describe = describe,
    .finish_early = finish_early,
    .cancel = cancel,
};
