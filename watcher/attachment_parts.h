/* What the parts of an attachment share. Private to them. */
#pragma once

#include "watcher/attachment.h"
#include "watcher/sampler.h"

/* For delivery, and for an app that is still starting. */
#define SILENCE_GRACE_MS 500

struct attachment {
    const target *watched;
    attachment_config config;
    attachment_state state;
    bool awaits_start; /* of a runtime that is left suspended */
    ipc_request *question;
    bool was_live, exited, broken;
    sampler *kernel;
    smaps_sampler *maps;
    counter_sessions *runtime;
    timer *grace, *reopen, *silence, *widen;
    bool lacks_feed;  /* of something that a new rule needs */
    bool is_renewing; /* the feed is closing, to be opened with that */
    bool said_silence;
    size_t unanswered_ticks; /* the kernel's, since the runtime's last */
    size_t rules_checked;    /* for having no data */
    uint64_t reopen_ms;
    double patience_s;
    error failure;
};

/* For the feed and the sampler. Their context is the attachment. */
void attachment_on_counter(void *context, const sample *taken, bool shown);
void attachment_on_batch(void *context);
void attachment_on_runtime_vitals(void *context, const double values[VITAL_COUNT], moment time,
                                  bool is_tick);
void attachment_on_kernel_vitals(void *context, const double values[VITAL_COUNT], moment time,
                                 bool is_tick);
poll_plan attachment_plan_poll(void *context);

void attachment_listen_for_silence(attachment *link);
void attachment_on_silence(void *context);

/* At each of the kernel's ticks. */
void attachment_warn_if_stalled(attachment *link);
