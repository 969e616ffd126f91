/* Acts on the rules: takes the captures that they call for, one at a time, writes the notes and the
 * last ten minutes beside each, reports it and runs the hook. */
#pragma once

#include "capture/capture_turns.h"
#include "capture/dump.h"
#include "capture/hooks.h"
#include "capture/snapshot.h"
#include "capture/trace_job.h"
#include "counters/recording/format.h"
#include "triggers/triggers.h"

typedef struct {
    trigger_config triggers;
    dump_options dump; /* its `most_bytes` is for the whole run */
    const char *folder;
    bool baseline;
    hook_config hook;
    capture_turns *turns; /* shared with other processes; may be NULL */
} capture_config;

typedef struct {
    bool is_running;
    int64_t since_ns;
    double written, expected; /* bytes; NaN while unknown, and `expected` is an upper estimate */
    rule_action kind;
    snapshot_progress snapshot; /* for ACTION_HEAP */
    trace_progress trace;       /* for ACTION_TRACE */
} capture_progress;

typedef struct captures captures;

bool captures_are_wanted(const capture_config *config);
bool captures_want_kind(const capture_config *config, capture_kind kind);

/* `on_change` says that a capture or a hook has ended, or that a gate has fired. */
captures *captures_new(uv_loop_t *loop, const capture_config *config, const stream *out,
                       callback on_change, void *context);
void captures_free(captures *taker);

/* Wherever a capture may be taken, the stream must have this observer from its start. */
observer captures_keep_recent(captures *taker, recording_facts facts);

/* `watched` must live until captures_disarm, which may be called only while not busy. A capture
 * that still awaits its turn then is skipped. */
void captures_arm(captures *taker, const target *watched);
void captures_disarm(captures *taker);

/* For a new process. Vitals outlast the old one, for the notes on its crash. */
void captures_forget_vitals(captures *taker);

void captures_observe(captures *taker, const sample *taken);

/* Starts a capture if one is due. Call it after each run of samples, so that they share it. */
void captures_start_due(captures *taker);

/* Takes the rule over. */
void captures_add_rule(captures *taker, const rule *condition);

/* These fail without a target, and while a capture is under way. */
bool captures_start_manual(captures *taker, error *err);
typedef void (*summary_callback)(void *context, heap_summary *summary);
bool captures_start_manual_snapshot(captures *taker, summary_callback on_done, void *context,
                                    error *err);
typedef void (*profile_callback)(void *context, profile *found);
bool captures_start_manual_trace(captures *taker, profile_kind kind, profile_callback on_done,
                                 void *context, error *err);
bool captures_is_taking_manual(const captures *taker);
capture_progress captures_progress(const captures *taker);

/* Hangs up on a capture that is being read from the runtime. A snapshot then counts as failed. */
void captures_interrupt(captures *taker);

/* No rule asks for a capture from now on. Those that are due are finished; if it `is_urgent`, only
 * those that cannot be cancelled, and a trace ends early. */
void captures_stop(captures *taker, bool is_urgent);

/* Publishes what a launched command's crashes left in `crashes`, which is forgotten and so kept
 * if one cannot be. `name` stands in where we never attached. Blocks. */
void captures_collect_crashes(captures *taker, staging_dir *crashes, const char *name, uid_t owner);

bool captures_are_busy(const captures *taker);
bool captures_await_turn(const captures *taker);
bool captures_are_spent(const captures *taker);
bool captures_missed_one(const captures *taker);

const triggers *captures_triggers(const captures *taker);
hook_runner *captures_hooks(captures *taker);
