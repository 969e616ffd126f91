#include "capture/job.h"

#include "base/memory.h"
#include "capture/dump_checks.h"
#include "capture/method.h"
#include "target/abilities.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define AS_ADDRESS(constant, noun, ...) &noun##_method,
static const capture_method *const methods[] = {CAPTURE_KINDS(AS_ADDRESS)};

static bool is_from_outside(const capture_request *request) {
    return request->kind == CAPTURE_OF_DUMP && request->options.source == SOURCE_MEMORY;
}

static const capture_method *method_of(const capture_job *job) {
    return is_from_outside(&job->request) ? &outside_dump_method : methods[job->request.kind];
}

const char *capture_extension(capture_kind kind) {
    return methods[kind]->extension;
}

const char *capture_cost(capture_kind kind) {
    return methods[kind]->cost;
}

void capture_warn(const capture_job *job, const error *warning) {
    job->callbacks.on_warning(job->callbacks.context, warning);
}

void capture_note(const capture_job *job, const char *text) {
    if (job->callbacks.on_note)
        job->callbacks.on_note(job->callbacks.context, text);
}

bool capture_open_file(capture_job *job, error *err) {
    return job->request.output != OUTPUT_FILE ||
           temp_file_open(&job->file, job->path.data, &job->request.options, err);
}

bool capture_check_file(const capture_job *job, double size, error *err) {
    const capture_options *options = &job->request.options;
    const char *noun = capture_noun(job->request.kind);
    return job->file.fd < 0 ||
           (capture_check_cap(noun, size, options, err) &&
            (options->skip_room_checks ||
             capture_check_disk(noun, size, job->file.fd, job->file.place.folder_path, err)));
}

static void conclude_on_pool(void *context) {
    capture_job *job = context;
    capture_result *result = &job->result;
    if (!job->is_beyond_runtime)
        method_of(job)->conclude(job);
    if (job->is_dropped && !result->failure.code)
        error_set(&result->failure, ERROR_INTERRUPTED, "the %s was interrupted",
                  capture_noun(job->request.kind));
    if (job->file.fd >= 0 && !result->failure.code && !job->request.is_preflight && !job->repeats &&
        temp_file_publish(&job->file, &result->failure)) {
        buffer_truncate(&job->path, 0);
        buffer_add_text(&job->path, job->file.place.path.data);
    }
    temp_file_close(&job->file);
    if (result->failure.code) {
        heap_summary_free(result->heap);
        profile_free(result->profile);
        result->heap = NULL;
        result->profile = NULL;
    } else if (!job->request.is_preflight) {
        result->status = CAPTURE_DONE;
    }
}

static void begin_checks(capture_job *job);

static void report(void *context) {
    capture_job *job = context;
    if (job->repeats) {
        begin_checks(job);
        return;
    }
    job->result.path = job->path.data;
    if (job->warning.code)
        capture_warn(job, &job->warning);
    job->callbacks.on_done(job->callbacks.context, &job->result);
    buffer_free(&job->path);
    free(job->state);
    free(job);
}

void capture_conclude(capture_job *job) {
    assert(job->stage != JOB_CONCLUDING && !job->session);
    job->stage = JOB_CONCLUDING;
    loop_offload(job->loop, conclude_on_pool, report, job);
}

bool capture_check_runtime(const target *watched, const capture_request *request, error *err) {
    profile_kind wanted = request->profile.kind;
    runtime_ability needed = ABILITY_HEAP_WALK;
    if (is_from_outside(request))
        return true;
    if (request->kind == CAPTURE_OF_DUMP)
        needed = request->options.dump_type == DUMP_FULL ? ABILITY_FULL_DUMP : ABILITY_SMALL_DUMP;
    else if (request->kind == CAPTURE_OF_TRACE && wanted == PROFILE_CPU)
        needed = ABILITY_CPU_SAMPLES;
    else if (request->kind == CAPTURE_OF_TRACE && wanted == PROFILE_ALLOC)
        needed = ABILITY_ALLOCATION_SAMPLES;
    else if (request->kind != CAPTURE_OF_HEAP)
        return true;
    return runtime_check_ability(watched, needed, err);
}

static void check_on_pool(void *context) {
    capture_job *job = context;
    error failure = {0};
    job->is_beyond_runtime = !capture_check_runtime(job->watched, &job->request, &failure);
    if (job->is_beyond_runtime || !method_of(job)->check(job, &failure))
        job->result.failure = failure;
}

static void on_checked(void *context) {
    capture_job *job = context;
    if (job->warning.code)
        capture_warn(job, &job->warning);
    job->warning = (error){0};
    if (!job->result.failure.code)
        job->result.failure = job->cancellation;
    if (job->result.failure.code || job->request.is_preflight) {
        capture_conclude(job);
        return;
    }
    job->stage = JOB_RUNNING;
    method_of(job)->start(job);
    if (job->is_finishing_early)
        capture_finish_early(job);
}

static void begin_checks(capture_job *job) {
    job->stage = JOB_CHECKING;
    job->repeats = false;
    job->file = NO_TEMP_FILE;
    job->result = (capture_result){.pause_ms = NAN};
    loop_offload(job->loop, check_on_pool, on_checked, job);
}

capture_job *capture_start(target *watched, const capture_request *request,
                           capture_callbacks callbacks) {
    assert(watched->channel || is_from_outside(request));
    assert((request->output == OUTPUT_FILE) == (request->path != NULL));
    capture_job *job = must_alloc(sizeof *job);
    *job = (capture_job){.watched = watched,
                         .loop = watched->loop,
                         .request = *request,
                         .callbacks = callbacks,
                         .since_ns = clock_steady_ns()};
    job->state = must_alloc(method_of(job)->state_size);
    if (request->path)
        buffer_add_text(&job->path, request->path);
    job->request.path = NULL;
    begin_checks(job);
    return job;
}

capture_progress capture_get_progress(capture_job *job) {
    capture_progress progress = {.is_running = true,
                                 .since_ns = job->since_ns,
                                 .written = NAN,
                                 .expected = NAN,
                                 .share = NAN,
                                 .activity = method_of(job)->activity,
                                 .detail = "The process stands still meanwhile."};
    method_of(job)->describe(job, &progress);
    return progress;
}

bool capture_finish_early(capture_job *job) {
    job->is_finishing_early = method_of(job)->finish_early != NULL;
    if (job->is_finishing_early && job->stage == JOB_RUNNING)
        method_of(job)->finish_early(job);
    return job->is_finishing_early;
}

bool capture_cancel(capture_job *job, const char *why) {
    if (!method_of(job)->cancel)
        return false;
    error_set(&job->cancellation, ERROR_INTERRUPTED, "the %s was interrupted%s%s",
              capture_noun(job->request.kind), why ? ": " : "", why ? why : "");
    job->is_dropped = job->request.is_dropped_late && !why;
    if (job->stage == JOB_RUNNING)
        method_of(job)->cancel(job, &job->cancellation);
    return true;
}

capture_phrase capture_awaited(const capture_job *job) {
    capture_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "the %s%s", capture_noun(job->request.kind),
             method_of(job)->cancel ? " to end" : ", which cannot be cancelled");
    return phrase;
}

capture_phrase capture_left_behind(const capture_job *job) {
    capture_phrase phrase = {""};
    if (job->request.output == OUTPUT_FILE)
        snprintf(phrase.text, sizeof phrase.text,
                 "%sthe %s stays in a hidden " STAGING_PREFIX "* folder",
                 method_of(job)->cancel ? "part of " : "", capture_noun(job->request.kind));
    return phrase;
}
