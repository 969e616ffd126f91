/* All that the view knows of a process, gathered from its stream. */
#pragma once

#include "analysis/verdict.h"
#include "triggers/triggers.h"
#include "tui/rows.h"

#define MODEL_MAX_MESSAGES 500

typedef struct {
    event_kind kind;
    moment time;
    char *text; /* printable */
} message;

typedef struct {
    double interval_s;
    history *past;
    counter_rows rows;
    moment now;              /* of the latest thing in the stream */
    int64_t runtime_tick_ns; /* 0 until the runtime has reported */
    bool found, attached;
    bool awaits_runtime; /* the rest of this tick is on its way */

    message *messages; /* the latest MODEL_MAX_MESSAGES, oldest first */
    size_t message_count, message_capacity;
    uint64_t news_count; /* of all messages but a command's output */

    rule_status rules[RULES_MAX_COUNT];
    size_t rule_count;

    verdict judged;
    int64_t judged_ns; /* when `judged` was made; 0 if it must be made again */
} model;

model *model_new(double interval_s);
/* Like the model, it borrows series and rules. */
model *model_copy(const model *known);
/* Accepts NULL. */
void model_free(model *known);

/* Subscribes to all but events. The caller words those, and passes them to model_note_event. */
void model_subscribe(model *known, stream *in);
void model_note_event(model *known, const stream_event *event, const char *text);
void model_note_rules(model *known, const triggers *rules, int64_t now_ns);

/* Judges afresh if the last verdict is old. */
const verdict *model_verdict(model *known);
/* How long the runtime has been silent, once that is unusual; else 0. */
double model_silent_seconds(const model *known);
const value_history *model_past_of(const model *known, const counter_row *row);
