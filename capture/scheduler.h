/* Decides when a watched process is captured: for a rule, as a baseline or on request, and one at a
 * time. It outlives each process, so budgets survive a restart. */
#pragma once

#include "capture/publisher.h"
#include "capture/turns.h"
#include "triggers/triggers.h"

typedef struct {
    trigger_config triggers;
    capture_options options; /* its `most_bytes` is for the whole run */
    const char *folder;
    bool baseline;
    profile_kind profile; /* of the traces that rules take */
    hook_config hook;
    capture_turns *turns; /* shared with other processes; may be NULL */
} capture_config;

bool captures_are_wanted(const capture_config *config);
bool captures_want_kind(const capture_config *config, capture_kind kind);

typedef struct capture_scheduler capture_scheduler;

/* `on_change` says that a capture or a hook has ended, or that a gate has fired. */
capture_scheduler *scheduler_new(uv_loop_t *loop, const capture_config *config, const stream *out,
                                 callback on_change, void *context);
void scheduler_free(capture_scheduler *self);

publisher *scheduler_publisher(capture_scheduler *self);
triggers *scheduler_triggers(const capture_scheduler *self);

/* `watched` must live until scheduler_disarm, which may be called only while not busy. A capture
 * that still awaits its turn then is skipped. */
void scheduler_arm(capture_scheduler *self, target *watched);
void scheduler_disarm(capture_scheduler *self);

void scheduler_observe(capture_scheduler *self, const sample *taken);

/* Starts a capture if one is due. Call it after each run of samples, so that they share it. */
void scheduler_start_due(capture_scheduler *self);

/* Takes the rule over. */
void scheduler_add_rule(capture_scheduler *self, const rule *condition);

/* One capture, outside every budget. The scheduler fills in the request's options and path, and
 * reports a file or a miss as an event. A file whose path the request gives is left to the caller,
 * and has the type of dump that it asks for.
 * `on_result` may be NULL only if nothing is analysed. Fails without a target, and while a capture
 * is under way. */
typedef void (*result_callback)(void *context, const capture_result *result);
bool scheduler_request(capture_scheduler *self, const capture_request *request,
                       result_callback on_result, void *context, error *err);

/* NULL unless one is at work. */
capture_job *scheduler_job(const capture_scheduler *self);
capture_progress scheduler_progress(const capture_scheduler *self);

/* No rule asks for a capture from now on. Those that are due are finished; if it `is_urgent`, only
 * those that cannot be cancelled, and a trace ends early. */
void scheduler_stop(capture_scheduler *self, bool is_urgent);

bool scheduler_is_busy(const capture_scheduler *self);
/* To tell what grew. That holds up no capture, but the scheduler cannot be disarmed meanwhile. */
bool scheduler_reads_dumps(const capture_scheduler *self);
bool scheduler_awaits_turn(const capture_scheduler *self);
bool scheduler_is_spent(const capture_scheduler *self);

/* Whether a capture that the run was started for is missing, or would be if we left now. */
bool scheduler_missed_one(const capture_scheduler *self);
