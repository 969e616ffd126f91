/* What a set of triggers remembers. Private to this folder. */
#pragma once

#include "triggers/sliding_min.h"
#include "triggers/triggers.h"

typedef struct {
    enum {
        WATCHING,
        DUE,
        CAPTURING,
    } state;
    budget account;
    int64_t last_met_ns; /* by any series */
    double distance;     /* of the last value from the threshold */
} rung_state;

/* What one rule remembers of one series. */
typedef struct {
    int64_t met_since_ns[RULE_MAX_RUNGS]; /* 0 while not met */
    sliding_min *window;
    char *unit;
    double value; /* the latest; for "grows", the growth */
    int64_t time_ns;
} track;

typedef struct {
    const rule *rule;
    rung_state *rungs; /* its part of the set's */
    track **tracks;    /* by series id */
    size_t track_capacity, track_count;
    int64_t latest_ns; /* of any series */
    bool armed, ever_armed;
} rule_state;

struct triggers {
    trigger_config config;
    trigger_callbacks callbacks;
    double limit;
    bool capturing, stopped_capturing, gate_fired;
    bool tracing; /* the capture under way is a trace */
    int64_t capture_ended_ns;
    rung_state *rungs;
    size_t rung_count;
    rule_state *rules;
    size_t rule_count;
};
