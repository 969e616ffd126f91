/* The grammar of a rule:
 *
 *     SUBJECT (> | >= | < | <= | above | below) AMOUNT [then AMOUNT]... [for DURATION]
 *     SUBJECT grows AMOUNT [then AMOUNT]... in DURATION [for DURATION]
 *     exception TYPE
 */
#pragma once

#include "counters/capture_kind.h"
#include "counters/selection.h"

#define RULE_MAX_RUNGS 16
#define RULE_MAX_LENGTH 1000
#define RULES_MAX_COUNT 64

typedef enum {
    COMPARE_ABOVE,
    COMPARE_AT_LEAST,
    COMPARE_BELOW,
    COMPARE_AT_MOST,
} comparison;

typedef struct {
    enum {
        AMOUNT_PLAIN,
        AMOUNT_BYTES,
        AMOUNT_PERCENT,
    } kind;
    double number;
} amount;

typedef struct {
    char *text;
    capture_kind capture;    /* CAPTURE_NONE for a gate: a --fail-when rule */
    vital_id vital;          /* VITAL_NONE for a counter */
    selection_entry counter; /* it stands for every series of that name, whatever the tags */
    char *exception;         /* the type, in a rule on one; it then has no vital or counter */
    comparison compare;
    amount rungs[RULE_MAX_RUNGS];
    size_t rung_count;
    double hold_s;   /* "for" */
    double window_s; /* above 0 only for "grows" */
} rule;

/* Errors are ERROR_USAGE, and give the position. On failure there is nothing to free. */
bool rule_parse(const char *text, capture_kind kind, rule *parsed, error *err);
void rule_free(rule *parsed);

static inline bool rule_is_gate(const rule *condition) {
    return condition->capture == CAPTURE_NONE;
}

bool rule_is_about(const rule *condition, const series *measured);
bool rule_is_met(const rule *condition, double value, double threshold);

/* A rung in the unit of its series. NaN while it is a share of a `limit` that is NaN. */
double rule_threshold(amount rung, const char *unit, double limit);

/* Adds what the rule must be told of. */
void rule_add_needs(const rule *condition, selection *needs);
