#include "watcher/captures.h"

#include "base/file.h"
#include "base/memory.h"
#include "counters/recording/recent.h"
#include "watcher/dump_notes.h"
#include "watcher/notice.h"
#include "watcher/rule_advice.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A runtime that we have just let start has nothing to compare with yet. */
#define BASELINE_AFTER_START_MS 1000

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
    bool baseline_wanted, baseline_pending, baseline_due, baseline_taken;
    bool rehearsing, dumping, stopped, missed_crash;
    struct {
        rule **items;
        size_t count, capacity;
    } added;
    dump_job *job;             /* until it is done, after which the notes are still to write */
    capture_progress progress; /* but for what the job knows */
    int dumps_taken, manual_dumps_taken;
    double bytes_taken;
    dump_notes notes; /* of the capture that is due or under way; no `rule` while there is none */
    buffer path;
    recent_past *recent; /* NULL where no capture is wanted */
    buffer recording;    /* of that, for the capture that has just been taken */
    error notes_failure, recording_failure;
};

static const char baseline_rule[] = "baseline";
static const char manual_rule[] = "manual";

bool captures_are_wanted(const capture_config *config) {
    bool wanted = config->baseline;
    for (size_t i = 0; i < config->triggers.rule_count; i++)
        wanted |= config->triggers.rules[i].action == ACTION_DUMP;
    return wanted;
}

static void report_reading(const captures *taker, event_kind kind, const rule_reading *reading) {
    notice_event(taker->out, (stream_event){.kind = kind,
                                            .rule = reading->rule->text,
                                            .unit = reading->series->unit,
                                            .threshold = reading->threshold,
                                            .value = reading->value});
}

static void on_armed(void *context, const rule_reading *reading) {
    captures *taker = context;
    report_reading(taker, EVENT_ARMED, reading);
    rule_advise_on_heap_limit(taker->out, reading->rule, taker->vitals[VITAL_LIMIT]);
}

static void on_fired(void *context, const rule_reading *reading) {
    captures *taker = context;
    report_reading(taker, EVENT_FIRED, reading);
    if (reading->rule->action == ACTION_FAIL)
        taker->on_change(taker->context);
    else if (!taker->notes.rule || taker->notes.rule == reading->rule->text)
        taker->notes = (dump_notes){
            .rule = reading->rule->text, .threshold = reading->threshold, .value = reading->value};
}

static void on_warning(void *context, const error *warning) {
    notice_error(((captures *)context)->out, (stream_event){.kind = EVENT_WARNING}, warning);
}

static void end_capture(captures *taker, capture_outcome outcome) {
    triggers_end_capture(taker->rules, outcome, clock_steady_ns());
    taker->dumping = false;
    taker->notes.rule = NULL;
    captures_start_due(taker);
    taker->on_change(taker->context);
}

static void write_notes(void *context) {
    captures *taker = context;
    const char *capture = taker->notes.path;
    bool overwrite = taker->config.dump.overwrite;
    buffer text = {0};
    dump_notes_encode(&text, &taker->notes);
    taker->notes_failure.kind = taker->recording_failure.kind = ERROR_NONE;
    destination_write_beside(capture, ".json", overwrite, buffer_span(&text),
                             &taker->notes_failure);
    destination_write_beside(capture, RECORDING_EXTENSION, overwrite,
                             buffer_span(&taker->recording), &taker->recording_failure);
    buffer_free(&taker->recording);
    buffer_free(&text);
}

static void announce(captures *taker) {
    const dump_notes *notes = &taker->notes;
    if (taker->notes_failure.kind)
        on_warning(taker, &taker->notes_failure);
    if (taker->recording_failure.kind)
        on_warning(taker, &taker->recording_failure);
    taker->bytes_taken += notes->bytes;
    notice_event(taker->out, (stream_event){.kind = EVENT_CAPTURED,
                                            .rule = notes->rule,
                                            .path = notes->path,
                                            .bytes = notes->bytes,
                                            .pause_ms = notes->pause_ms});
    hooks_run(&taker->hooks, notes->path, notes->target.pid, notes->rule);
}

static void on_notes_written(void *context) {
    captures *taker = context;
    if (taker->notes.rule == baseline_rule)
        taker->baseline_taken = true;
    else if (taker->notes.rule == manual_rule)
        taker->manual_dumps_taken++;
    else
        taker->dumps_taken++;
    announce(taker);
    end_capture(taker, CAPTURE_TAKEN);
}

static void report_miss(const captures *taker, event_kind kind, const error *failure) {
    notice_error(taker->out, (stream_event){.kind = kind, .rule = taker->notes.rule}, failure);
}

static void on_dump_done(void *context, const dump_result *result) {
    captures *taker = context;
    taker->progress.written = result->bytes;
    taker->progress.expected = dump_expected_bytes(taker->job);
    taker->job = NULL;
    if (result->status != DUMP_WRITTEN) {
        report_miss(taker, result->status == DUMP_SKIPPED ? EVENT_SKIPPED : EVENT_FAILED,
                    result->failure);
        end_capture(taker, result->over_cap ? CAPTURE_OUT_OF_BYTES : CAPTURE_MISSED);
        return;
    }
    buffer_truncate(&taker->path, 0);
    buffer_add_text(&taker->path, result->path);
    taker->notes.path = taker->path.data;
    taker->notes.bytes = result->bytes;
    taker->notes.pause_ms = result->pause_ms;
    recent_encode(taker->recent, &taker->recording);
    loop_offload(taker->loop, write_notes, on_notes_written, taker);
}

/* Fills in the notes and the path for a dump of process `pid` that starts now. */
static void describe_dump(captures *taker, int pid, const char *suffix) {
    dump_notes *notes = &taker->notes;
    notes->target = taker->out->target;
    notes->target.pid = pid;
    if (!notes->target.name)
        notes->target.name = taker->fallback_name;
    notes->time = clock_now();
    notes->type = taker->config.dump.type;
    memcpy(notes->vitals, taker->vitals, sizeof notes->vitals);
    destination_name_dump(&taker->path, taker->config.folder, notes->target.name, pid,
                          notes->time.unix_ms, suffix);
}

static dump_options options_now(const captures *taker) {
    dump_options options = taker->config.dump;
    options.most_bytes = fmax(options.most_bytes - taker->bytes_taken, 0);
    /* The run did not start with dumps in mind, so nothing has made their folder. */
    if (!captures_are_wanted(&taker->config))
        options.folder_to_make = taker->config.folder;
    return options;
}

static void start_dump(captures *taker, const char *suffix) {
    taker->dumping = true;
    taker->progress = (capture_progress){
        .is_running = true, .since_ns = clock_steady_ns(), .written = NAN, .expected = NAN};
    triggers_begin_capture(taker->rules);
    describe_dump(taker, taker->watched->process.pid, suffix);
    dump_options options = options_now(taker);
    taker->job = dump_take(taker->watched, taker->path.data, &options,
                           (dump_callbacks){taker, on_warning, on_dump_done});
}

void captures_start_due(captures *taker) {
    if (!taker->watched || taker->dumping)
        return;
    char suffix[16];
    if (triggers_capture_is_due(taker->rules)) {
        snprintf(suffix, sizeof suffix, "%d", taker->dumps_taken + 1);
    } else if (taker->baseline_due && !taker->stopped) {
        snprintf(suffix, sizeof suffix, "%s", baseline_rule);
        taker->baseline_due = taker->baseline_pending = false;
        taker->notes = (dump_notes){.rule = baseline_rule, .threshold = NAN, .value = NAN};
    } else {
        return;
    }
    start_dump(taker, suffix);
}

bool captures_start_manual(captures *taker, error *err) {
    if (!taker->watched)
        return fail(err, ERROR_TARGET, "there is no process to dump: none is attached");
    captures_start_due(taker);
    if (taker->dumping)
        return fail(err, ERROR_CAPTURE, "a dump is already under way");
    char suffix[32];
    snprintf(suffix, sizeof suffix, "%s%d", manual_rule, taker->manual_dumps_taken + 1);
    taker->notes = (dump_notes){.rule = manual_rule, .threshold = NAN, .value = NAN};
    start_dump(taker, suffix);
    return true;
}

bool captures_is_taking_manual(const captures *taker) {
    return taker->dumping && taker->notes.rule == manual_rule;
}

capture_progress captures_progress(const captures *taker) {
    if (!taker->dumping)
        return (capture_progress){.written = NAN, .expected = NAN};
    capture_progress progress = taker->progress;
    if (taker->job) {
        progress.written = dump_written_bytes(taker->job);
        progress.expected = dump_expected_bytes(taker->job);
    }
    if (progress.written > progress.expected)
        progress.expected = progress.written;
    return progress;
}

static void on_baseline_time(void *context) {
    captures *taker = context;
    taker->baseline_due = true;
    captures_start_due(taker);
}

static void on_rehearsed(void *context, const dump_result *result) {
    captures *taker = context;
    /* A rule that was true at attach has started a dump, which speaks for itself. */
    if (result->failure && !taker->dumping) {
        error warning = *result->failure;
        error_add_context(&warning, "a dump would be skipped as things stand");
        on_warning(taker, &warning);
    }
    taker->rehearsing = false;
    taker->on_change(taker->context);
}

static void rehearse(captures *taker) {
    dump_options options = options_now(taker);
    describe_dump(taker, taker->watched->process.pid, "0");
    taker->rehearsing = true;
    dump_rehearse(taker->watched, taker->path.data, &options,
                  (dump_callbacks){taker, on_warning, on_rehearsed});
}

void captures_add_rule(captures *taker, const rule *condition) {
    rule *own = must_alloc(sizeof *own);
    *own = *condition;
    taker->added.items = array_reserve(taker->added.items, &taker->added.capacity,
                                       taker->added.count + 1, sizeof(rule *));
    taker->added.items[taker->added.count++] = own;
    triggers_add(taker->rules, own);
    if (taker->watched && !captures_are_busy(taker))
        rehearse(taker);
}

captures *captures_new(uv_loop_t *loop, const capture_config *config, const stream *out,
                       callback on_change, void *context) {
    captures *taker = must_alloc(sizeof *taker);
    taker->loop = loop;
    taker->config = *config;
    taker->out = out;
    taker->on_change = on_change;
    taker->context = context;
    taker->rules = triggers_new(&config->triggers, (trigger_callbacks){taker, on_armed, on_fired});
    taker->hooks = (hook_runner){loop, config->hook, out, on_change, context, NULL};
    vitals_clear(taker->vitals);
    taker->baseline_delay = timer_new(loop, on_baseline_time, taker);
    return taker;
}

observer captures_keep_recent(captures *taker, recording_facts facts) {
    taker->recent = recent_new(&facts);
    return recent_observer(taker->recent);
}

void captures_free(captures *taker) {
    recent_free(taker->recent);
    triggers_free(taker->rules);
    for (size_t i = 0; i < taker->added.count; i++) {
        rule_free(taker->added.items[i]);
        free(taker->added.items[i]);
    }
    free(taker->added.items);
    timer_free(taker->baseline_delay);
    buffer_free(&taker->path);
    free(taker);
}

void captures_arm(captures *taker, const target *watched) {
    taker->watched = watched;
    triggers_restart(taker->rules);
    taker->baseline_wanted = taker->config.baseline;
    taker->baseline_pending = taker->config.baseline && !taker->baseline_taken;
    if (taker->baseline_pending && !watched->may_be_suspended) {
        on_baseline_time(taker);
        return;
    }
    if (taker->baseline_pending)
        timer_start(taker->baseline_delay, BASELINE_AFTER_START_MS);
    if (captures_are_wanted(&taker->config) || taker->added.count)
        rehearse(taker);
}

void captures_disarm(captures *taker) {
    taker->watched = NULL;
    taker->baseline_due = false;
    timer_stop(taker->baseline_delay);
}

void captures_forget_vitals(captures *taker) {
    vitals_clear(taker->vitals);
}

void captures_observe(captures *taker, const sample *taken) {
    if (series_vital(taken->series) != VITAL_NONE)
        taker->vitals[series_vital(taken->series)] = taken->value;
    if (taker->watched)
        triggers_observe(taker->rules, taken);
}

void captures_stop(captures *taker) {
    taker->stopped = true;
    triggers_stop_capturing(taker->rules);
}

/* False if the file may be a whole dump, and is still there. */
static bool collect_crash(captures *taker, const stage *crashes, const char *file, uid_t owner) {
    taker->notes = (dump_notes){.rule = "crash", .threshold = NAN, .value = NAN, .pause_ms = NAN};
    describe_dump(taker, (int)strtol(file, NULL, 10), taker->notes.rule);
    destination place;
    error failure = {0};
    if (destination_open(&place, taker->path.data, taker->config.dump.overwrite, &failure) &&
        dump_plan_finish(&place, crashes, file, owner, INFINITY, &taker->notes.bytes, &failure)) {
        taker->notes.path = place.path.data;
        recent_encode(taker->recent, &taker->recording);
        write_notes(taker);
        announce(taker);
    } else {
        taker->missed_crash = true;
        if (failure.kind == ERROR_FAILURE)
            error_set_remedy(&failure, "the dump is left as %s/%s/%s", taker->config.folder,
                             crashes->name, file);
        report_miss(taker, EVENT_FAILED, &failure);
    }
    destination_close(&place);
    return failure.kind != ERROR_FAILURE;
}

void captures_collect_crashes(captures *taker, stage *crashes, const char *name, uid_t owner) {
    DIR *listing = file_list_at(crashes->folder, ".");
    if (!listing)
        return;
    bool all_gone = true;
    taker->fallback_name = name;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (!entry->d_name[strspn(entry->d_name, "0123456789")])
            all_gone &= collect_crash(taker, crashes, entry->d_name, owner);
    closedir(listing);
    if (!all_gone)
        stage_forget(crashes);
}

bool captures_are_busy(const captures *taker) {
    return taker->dumping || taker->rehearsing;
}

bool captures_are_spent(const captures *taker) {
    return taker->watched && !taker->dumping && !taker->baseline_pending &&
           triggers_are_spent(taker->rules);
}

bool captures_missed_one(const captures *taker) {
    return triggers_missed_a_capture(taker->rules) || taker->missed_crash ||
           (taker->baseline_wanted && !taker->baseline_taken);
}

const triggers *captures_triggers(const captures *taker) {
    return taker->rules;
}

hook_runner *captures_hooks(captures *taker) {
    return &taker->hooks;
}
