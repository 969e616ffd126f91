/* Where a rule stands, for those who show it. */
#include "triggers/state.h"

#include <math.h>

/* A series that has fallen this many intervals behind the others no longer speaks for its rule. */
#define STALE_INTERVALS 3

/* In the order in which a rung is chosen to speak for its rule. */
typedef enum {
    RUNG_CAPTURES,
    RUNG_MAY_FIRE,
    RUNG_MUST_BE_FALSE,
    RUNG_IS_SPENT,
} rung_rank;

typedef struct {
    const rung_state *rung;
    rung_rank rank;
    const track *nearest; /* NULL without a value */
    double threshold;
    double gap; /* still to go: negative once past, and infinite without a value */
    int64_t met_since_ns;
} standing;

static rung_rank rank_of(const rung_state *rung) {
    if (rung->state != WATCHING)
        return RUNG_CAPTURES;
    if (rung->account.left <= 0)
        return RUNG_IS_SPENT;
    return rung->account.needs_false ? RUNG_MUST_BE_FALSE : RUNG_MAY_FIRE;
}

/* Under "for", what has held longest fires first, however far past the threshold the rest are. */
static bool is_nearer(const rule *condition, const standing *one, const standing *other) {
    if (condition->hold_s > 0 && one->met_since_ns != other->met_since_ns)
        return one->met_since_ns &&
               (!other->met_since_ns || one->met_since_ns < other->met_since_ns);
    return one->gap < other->gap;
}

static standing stand_rung(const triggers *set, const rule_state *state, size_t index) {
    const rule *condition = state->rule;
    bool is_ceiling = condition->compare == COMPARE_ABOVE || condition->compare == COMPARE_AT_LEAST;
    standing best = {&state->rungs[index], rank_of(&state->rungs[index]), NULL, NAN, INFINITY, 0};
    if (condition->vital != VITAL_NONE)
        best.threshold =
            rule_threshold(condition->rungs[index], vitals[condition->vital].unit, set->limit);
    for (size_t id = 0; id < state->track_capacity; id++) {
        const track *seen = state->tracks[id];
        if (!seen || ns_to_seconds(state->latest_ns - seen->time_ns) >
                         STALE_INTERVALS * set->config.interval_s)
            continue;
        standing next = best;
        next.nearest = seen;
        next.threshold = rule_threshold(condition->rungs[index], seen->unit, set->limit);
        next.gap = is_ceiling ? next.threshold - seen->value : seen->value - next.threshold;
        next.met_since_ns = seen->met_since_ns[index];
        if (!isnan(next.threshold) && (!best.nearest || is_nearer(condition, &next, &best)))
            best = next;
    }
    return best;
}

static standing stand_rule(const triggers *set, const rule_state *state) {
    standing best = stand_rung(set, state, 0);
    for (size_t i = 1; i < state->rule->rung_count; i++) {
        standing next = stand_rung(set, state, i);
        if (next.rank < best.rank ||
            (next.rank == best.rank &&
             (next.rank != RUNG_MAY_FIRE || is_nearer(state->rule, &next, &best))))
            best = next;
    }
    return best;
}

static rule_phase phase_of(const rule *condition, const standing *next, int64_t now_ns) {
    if (next->rank == RUNG_CAPTURES)
        return RULE_CAPTURES;
    if (next->rank == RUNG_IS_SPENT)
        return RULE_IS_SPENT;
    if (!next->nearest)
        return RULE_HAS_NO_VALUE;
    if (!budget_allows(&next->rung->account, now_ns))
        return RULE_RESTS;
    return next->met_since_ns && condition->hold_s > 0 ? RULE_HOLDS : RULE_WATCHES;
}

rule_status triggers_status(const triggers *set, size_t rule_index, int64_t now_ns) {
    const rule_state *state = &set->rules[rule_index];
    standing next = stand_rule(set, state);
    rule_status status = {.rule = state->rule,
                          .phase = phase_of(state->rule, &next, now_ns),
                          .unit = next.nearest ? next.nearest->unit : "",
                          .value = next.nearest ? next.nearest->value : NAN,
                          .threshold = next.threshold};
    if (status.phase == RULE_HOLDS)
        status.held_s =
            fmin(fmax(ns_to_seconds(now_ns - next.met_since_ns), 0), state->rule->hold_s);
    if (status.phase == RULE_RESTS)
        status.rest_s = fmax(ns_to_seconds(next.rung->account.not_before_ns - now_ns), 0);
    return status;
}
