/* The time that we spend on one process: sampling it, keeping its sessions for counters open, and
 * passing what comes to the stream and the rules. */
#pragma once

#include "watcher/sessions/counter_sessions.h"
#include "watcher/smaps_sampler.h"

typedef struct attachment attachment;

typedef struct {
    uv_loop_t *loop;
    counter_config counters;
    vital_set unruled; /* what is needed whatever the rules are */
    capture_source source;
    bool is_one_of_many;
    bool is_unhurried; /* unless it has rules, nothing needs an event before the next tick */
    bool skips_checks; /* of the target's room for sessions */
    map_pace maps;
    series_table *table;
    stream *out;
    capture_scheduler *scheduler;
    callback on_change; /* of the state; may not free the attachment */
    void *context;
} attachment_config;

typedef enum {
    ATTACHMENT_OPENING,
    ATTACHMENT_LIVE,
    ATTACHMENT_CLOSING,
    ATTACHMENT_CLOSED, /* as we asked */
    ATTACHMENT_EXITED,
    ATTACHMENT_FAILED, /* it never became live */
} attachment_state;

/* `watched` must outlive the attachment. */
attachment *attachment_start(target *watched, const attachment_config *config);
void attachment_free(attachment *self);

/* For a new rule. Call it before `more` joins what the config says is needed; it calls nothing
 * back. */
void attachment_need_more(attachment *self, const selection *more);

/* It may have to become live first, or to wait for a snapshot: call again at each change. */
void attachment_stop(attachment *self);

/* Hangs up on the runtime before we are suspended, and attaches again afterwards. */
void attachment_pause(attachment *self);
void attachment_resume(attachment *self);

attachment_state attachment_get_state(const attachment *self);
bool attachment_was_live(const attachment *self);
bool attachment_needs_sessions(const attachment *self);
const error *attachment_failure(const attachment *self);
