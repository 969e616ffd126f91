/* The time that we spend on one process: sampling it, keeping the runtime's feed open, and
 * passing what comes to the stream and the rules. */
#pragma once

#include "capture/captures.h"
#include "watcher/sessions/counter_sessions.h"
#include "watcher/smaps_sampler.h"

typedef struct attachment attachment;

typedef struct {
    uv_loop_t *loop;
    counter_config feed;
    bool resume_runtime, is_one_of_many;
    map_pace maps;
    series_table *table;
    stream *out;
    captures *captures;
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
attachment *attachment_start(const target *watched, const attachment_config *config);
void attachment_free(attachment *link);

/* For a new rule. Call it before `more` joins what the feed's config says is needed; it calls
 * nothing back. */
void attachment_need_more(attachment *link, const selection *more);

/* It may have to become live first, or to wait for a snapshot: call again at each change. */
void attachment_stop(attachment *link);

/* Hangs up on the runtime before we are suspended, and attaches again afterwards. */
void attachment_pause(attachment *link);
void attachment_resume(attachment *link);

attachment_state attachment_get_state(const attachment *link);
bool attachment_was_live(const attachment *link);
const error *attachment_failure(const attachment *link);
