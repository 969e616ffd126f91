#include "tui/replayed_rules.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct replayed_rules {
    rule rules[RULES_MAX_COUNT];
    triggers *state;
    series_table *vitals;
};

static void ignore_reading(void *context, const rule_reading *reading) {
    (void)context;
    (void)reading;
}

/* A recording does not hold the budgets, so no rule shows as spent. */
replayed_rules *replayed_rules_new(double interval_s) {
    replayed_rules *set = must_alloc(sizeof *set);
    set->state = triggers_new(&(trigger_config){.max_dumps = INT64_MAX, .interval_s = interval_s},
                              (trigger_callbacks){NULL, ignore_reading, ignore_reading});
    set->vitals = series_table_new();
    return set;
}

void replayed_rules_free(replayed_rules *set) {
    if (!set)
        return;
    size_t count = triggers_count(set->state);
    triggers_free(set->state);
    for (size_t i = 0; i < count; i++)
        rule_free(&set->rules[i]);
    series_table_free(set->vitals);
    free(set);
}

static void observe(replayed_rules *set, const sample *taken) {
    triggers_observe(set->state, taken);
    /* The captures themselves come as events. */
    if (!triggers_capture_is_due(set->state, CAPTURE_OF_DUMP))
        return;
    triggers_begin_capture(set->state, CAPTURE_OF_DUMP);
    triggers_end_capture(set->state, CAPTURE_TAKEN, taken->time.steady_ns - 1);
}

static void on_sample(void *context, const sample *taken) {
    if (series_vital(taken->series) == VITAL_NONE)
        observe(context, taken);
}

static void on_vitals(void *context, const double values[VITAL_COUNT], moment time, bool is_tick) {
    (void)is_tick;
    replayed_rules *set = context;
    for (vital_id id = 0; id < VITAL_COUNT && triggers_count(set->state); id++) {
        sample taken = sample_of_level(series_by_id(set->vitals, id), time, values[id]);
        if (!isnan(values[id]))
            observe(set, &taken);
    }
}

static void on_target(void *context, const target_label *label, moment time) {
    (void)label;
    (void)time;
    triggers_restart(((replayed_rules *)context)->state);
}

static void on_event(void *context, const stream_event *event) {
    replayed_rules *set = context;
    size_t count = triggers_count(set->state);
    bool is_new =
        (event->kind == EVENT_ARMED || event->kind == EVENT_FIRED) && count < RULES_MAX_COUNT;
    for (size_t i = 0; i < count && is_new; i++)
        is_new = strcmp(set->rules[i].text, event->rule) != 0;
    error unparsed;
    if (is_new && rule_parse(event->rule, CAPTURE_OF_DUMP, &set->rules[count], &unparsed))
        triggers_add(set->state, &set->rules[count]);
    /* A recording holds no throws but those that fired, so this only arms the rule. */
    if (event->exception) {
        exception_report listening = {0};
        sample taken = exception_sample(&listening, event->time);
        observe(set, &taken);
    }
}

observer replayed_rules_observer(replayed_rules *set) {
    return (observer){.context = set,
                      .on_target = on_target,
                      .on_sample = on_sample,
                      .on_vitals = on_vitals,
                      .on_event = on_event};
}

const triggers *replayed_rules_state(const replayed_rules *set) {
    return set->state;
}
