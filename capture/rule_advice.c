#include "capture/rule_advice.h"

#include "base/format.h"
#include "proc/usage_reader.h"
#include "target/notice.h"

void rule_advise_on_reach(const stream *out, const rule *condition, const target *watched,
                          const double latest[VITAL_COUNT]) {
    (void)watched;
    double limit = latest[VITAL_LIMIT];
    bool is_cgroup_limit = limit < usage_physical_memory();
    bool is_ceiling = condition->compare == COMPARE_ABOVE || condition->compare == COMPARE_AT_LEAST;
    double highest = rule_threshold(condition->rungs[condition->rung_count - 1], "B", limit);
    if (condition->vital <= VITAL_POH && is_cgroup_limit && is_ceiling &&
        highest >= limit * GC_SHARE_OF_LIMIT)
        notice(out, EVENT_WARNING,
               "'%s' may never fire: under the limit of %s the GC stops at 75%%, which is %s; a "
               "rule on 'container' sees all that counts against the limit",
               condition->text, format_size(limit).text,
               format_size(limit * GC_SHARE_OF_LIMIT).text);
}

static const char *likely_cause(const rule *condition) {
    if (condition->vital == VITAL_NONE)
        return "check the provider's and the counter's name";
    if (condition->vital == VITAL_HEAP_LIVE)
        return "heap.live gets a value at a gen 2 GC";
    if (condition->vital > VITAL_HEAP && condition->vital <= VITAL_POH)
        return "this vital gets a value at a GC; 'heap' and 'rss' need none";
    if (vitals[condition->vital].source == FROM_KERNEL)
        return "the kernel does not show us that figure for this process";
    return "the runtime sends its first counters one interval after we attach";
}

void rules_warn_of_no_data(const stream *out, const triggers *set, size_t first_rule) {
    for (size_t i = first_rule; i < triggers_count(set); i++)
        if (!triggers_has_value(set, i, false))
            notice(out, EVENT_WARNING, "the rule '%s' has no data so far: %s",
                   triggers_rule(set, i)->text, likely_cause(triggers_rule(set, i)));
}

bool rules_check_gates_were_seen(const trigger_config *config, const bool *had_value, error *err) {
    for (size_t i = 0; i < config->rule_count; i++)
        if (config->rules[i].capture == CAPTURE_NONE && !had_value[i])
            return fail(err, ERROR_NO_DATA, "the rule '%s' never had a value, so it cannot pass",
                        config->rules[i].text) ||
                   with_remedy(err, "%s", likely_cause(&config->rules[i]));
    return true;
}
