/* What the parts of captures share. Private to them. */
#pragma once

#include "capture/captures.h"
#include "capture/dump_notes.h"
#include "counters/recording/recent.h"

/* How one kind of capture is taken. */
typedef struct {
    rule_action action;
    const char *extension;
    const char *cost; /* to the target: said once, beforehand. May be NULL */
    /* The notes and the path are ready. It ends in capture_conclude, but never before it returns.
     */
    void (*start)(captures *taker);
    void (*measure)(const captures *taker, capture_progress *progress);
    /* Hangs up on the runtime. NULL for a kind that cannot be cancelled. */
    void (*interrupt)(captures *taker);
    /* Ends it early, in good order. NULL for a kind that is interrupted instead. */
    void (*hurry)(captures *taker);
} capture_method;

extern const capture_method capture_methods[CAPTURE_KIND_COUNT];

/* Not for ACTION_FAIL. */
capture_kind capture_kind_for(rule_action action);

typedef struct {
    dump_notes due; /* of the first rule that fired; no `rule` while there is none */
    int taken;      /* for rules */
    bool baseline_wanted, baseline_pending, baseline_due, baseline_taken;
} kind_state;

struct captures {
    uv_loop_t *loop;
    capture_config config;
    const stream *out;
    callback on_change;
    void *context;
    triggers *rules;
    hook_runner hooks;
    const target *watched;
    const char *fallback_name;
    double vitals[VITAL_COUNT];
    timer *baseline_delay;
    kind_state kinds[CAPTURE_KIND_COUNT];
    bool rehearsing, capturing, stopped, is_leaving, missed_crash, kept_incomplete;
    struct {
        rule **items;
        size_t count, capacity;
    } added;
    /* A job lasts until it is done, after which the notes are still to write. */
    dump_job *dump;
    struct {
        snapshot_job *job;
        heap_summary *baseline, *latest;
        heap_growth growth;          /* borrows from `latest` */
        summary_callback on_summary; /* for a manual one */
        void *context;
    } heap;
    struct {
        trace_job *job;
        profile_kind kind;           /* of a manual one */
        profile_callback on_profile; /* likewise */
        void *context;
    } trace;
    capture_progress progress; /* but for what the job knows */
    int manual_dumps_taken;
    capture_turns own_turns, *turns;
    turn_ticket ticket;
    timer *freeze_look;
    bool looked_frozen;
    bool dump_looks_hopeless; /* at attach, it would already have passed the cap */
    dump_notes notes;         /* of the capture under way */
    buffer path;
    recent_past *recent; /* NULL where no capture is wanted */
    buffer recording;    /* of that, for the capture that has just been taken */
    error notes_failure, recording_failure;
};

/* These stand in the notes for a rule's text, and are told from one by their address. */
extern const char baseline_rule[], manual_rule[];

/* Fills in the notes and the path for a capture of process `pid` that starts now. */
void capture_describe(captures *taker, int pid, const char *suffix);
dump_options capture_options(const captures *taker);
void capture_warn(void *context, const error *warning);

/* Reports a miss, or writes what stands beside the file and announces it. Then ends the capture. */
void capture_conclude(captures *taker, const dump_result *result);
void capture_end(captures *taker, capture_outcome outcome);

bool capture_rule_is_due(const captures *taker, capture_kind kind);

/* Whether it may capture now. If not, its ticket's callback comes when it may. */
bool capture_take_turn(captures *taker);
void capture_give_up_waiting(captures *taker, const char *reason);

/* Ends a trace early, for a dump that `taker` wants. */
void capture_make_way(const captures *taker, captures *in_the_way);

/* For the `freeze_look` timer. */
void capture_look_for_freeze(void *context);
