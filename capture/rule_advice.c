#include "capture/rule_advice.h"

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "proc/process_limits.h"
#include "proc/usage_reader.h"
#include "target/notice.h"

#include <math.h>

#define USE_MEMORY "'memory > 85%%' goes by whichever limit is nearest"

static bool counts_all_memory(vital_id id) {
    return id == VITAL_RSS || id == VITAL_RSS_ANON || id == VITAL_CONTAINER;
}

static void advise_on_size(const stream *out, const rule *condition, const target *watched,
                           double limit, double highest) {
    bool is_heap = condition->vital <= VITAL_POH;
    if (!is_heap && !counts_all_memory(condition->vital))
        return;
    cgroup group;
    cgroup_open(&group, &watched->process);
    double heap_limit =
        gc_extent_read(&watched->process, &group, watched->runtime.major).limit.total;
    cgroup_close(&group);
    if (is_heap && highest >= heap_limit)
        notice(out, EVENT_WARNING, "'%s' can never fire: the GC gives up at %s; " USE_MEMORY,
               condition->text, format_size(heap_limit).text);
    else if (highest >= limit && limit < usage_physical_memory())
        notice(out, EVENT_WARNING, "'%s' may never fire: the cgroup's limit is %s; " USE_MEMORY,
               condition->text, format_size(limit).text);
    else if (highest > heap_limit)
        notice(out, EVENT_WARNING,
               "'%s' may miss a managed leak: the GC gives up at a heap of %s; " USE_MEMORY,
               condition->text, format_size(heap_limit).text);
}

static double most_of(vital_id id, const process *watched) {
    switch (id) {
    case VITAL_FDS:
        return limits_read(watched).fds;
    case VITAL_THREADS:
        return limits_read(watched).threads;
    case VITAL_MAPPINGS:
        return limits_most_mappings();
    default:
        return INFINITY;
    }
}

static bool is_of_runtime(const rule *condition, const char *name_start) {
    return condition->counter.name && strcmp(condition->counter.provider, RUNTIME_PROVIDER) == 0 &&
           text_starts_with(condition->counter.name, name_start);
}

void rule_advise_on_reach(const stream *out, const rule *condition, const target *watched,
                          const double latest[VITAL_COUNT]) {
    vital_id id = condition->vital;
    amount last = condition->rungs[condition->rung_count - 1];
    if (condition->exception || condition->base == PERCENT_OF_ITSELF ||
        (condition->compare != COMPARE_ABOVE && condition->compare != COMPARE_AT_LEAST))
        return;
    if (id == VITAL_NONE) {
        if (is_of_runtime(condition, "cpu-usage") && last.number >= 100)
            notice(out, EVENT_WARNING,
                   "'%s' may never fire: that is a share of all cores; 'cpu' is of one",
                   condition->text);
        return;
    }
    double highest = rule_threshold(last, vitals[id].unit, latest[VITAL_LIMIT]);
    bool is_share = id == VITAL_MEMORY || id == VITAL_GC_PAUSE ||
                    (last.kind == AMOUNT_PERCENT && (id <= VITAL_POH || counts_all_memory(id)));
    if (is_share && last.number >= 100) {
        notice(out, EVENT_WARNING, "'%s' may never fire: 100%% is all that there is",
               condition->text);
    } else if (watched && watched->visible) {
        double most = most_of(id, &watched->process);
        if (highest >= most)
            notice(out, EVENT_WARNING, "'%s' may never fire: the process may have at most %s",
                   condition->text, format_grouped(most).text);
        advise_on_size(out, condition, watched, latest[VITAL_LIMIT], highest);
    }
}

/* The rule with `base` after its last rung, if it parses so. */
static bool restate(buffer *out, const rule *condition, const char *base) {
    const char *rest = strrchr(condition->text, '%') + 1;
    rule restated;
    buffer_printf(out, "%.*s of %s%s", (int)(rest - condition->text), condition->text, base, rest);
    bool parses = rule_parse(out->data, condition->capture, &restated, &(error){0});
    rule_free(&restated);
    return parses;
}

void rule_advise_on_meaning(const stream *out, const rule *condition, const char *unit) {
    amount first = condition->rungs[0];
    if (strcmp(unit, "MB") == 0 && first.kind == AMOUNT_PLAIN && first.number >= 1e6)
        notice(out, EVENT_WARNING, "in '%s', the counter's own unit is MB; for bytes, write %sB",
               condition->text, format_exact(first.number).text);
    if (units_time_factor(unit) > 0 && rule_has_amount(condition, AMOUNT_BYTES))
        notice(out, EVENT_WARNING,
               "in '%s', k, m and G multiply the counter's own unit, %s; a time is written 250ms, "
               "2s or 5min",
               condition->text, unit);
    if (!(condition->window_s > 0) || condition->base != PERCENT_UNSTATED || unit[0] == '%' ||
        !rule_has_amount(condition, AMOUNT_PERCENT))
        return;
    buffer relative = {0};
    bool is_size = isnan(rule_threshold((amount){AMOUNT_PERCENT, 1}, unit, NAN));
    bool can_restate = restate(&relative, condition, "itself");
    notice(out, EVENT_WARNING, "in '%s', %% %s; for growth by a share of the figure, %s '%s'",
           condition->text, is_size ? "is a share of the memory limit" : "has no effect",
           can_restate ? "write" : "give every rung as a percentage",
           can_restate ? relative.data : "of itself");
    buffer_free(&relative);
}

static const char *likely_cause(const rule *condition) {
    if (condition->exception)
        return "the runtime has not opened the session that tells of exceptions";
    if (condition->statistic != STATISTIC_NONE)
        return "a histogram has a count and a sum from .NET 8, once something has been recorded";
    if (condition->vital == VITAL_NONE && !is_of_runtime(condition, "") &&
        (text_ends_with(condition->counter.name, ".count") ||
         text_ends_with(condition->counter.name, ".sum")))
        return "check the names; a histogram's count is written Provider[name].count";
    if (rule_has_amount(condition, AMOUNT_NANOSECONDS))
        return "check the names, and that it is a time; a histogram is silent while it is idle";
    if (condition->vital == VITAL_NONE)
        return "check the provider's and the counter's name";
    if (condition->vital == VITAL_HEAP_LIVE)
        return "heap.live gets a value at a gen 2 GC";
    if (condition->vital > VITAL_HEAP && condition->vital <= VITAL_POH)
        return "this vital gets a value at a GC; 'heap' and 'rss' need none";
    if (vitals[condition->vital].source == FROM_KERNEL && condition->vital != VITAL_MEMORY)
        return "the kernel does not show us that figure for this process";
    return "the runtime sends its first counters one interval after we attach";
}

static bool goes_by_memory(const rule *condition, const rule_sources *sources) {
    return condition->vital != VITAL_NONE && (sources->from_memory & VITAL_BIT(condition->vital));
}

/* NULL if a value may still come. The kernel's figures come at once, or not at all. */
static const char *why_never_fed(const rule *condition, const rule_sources *sources) {
    vital_id id = condition->vital;
    const target *watched = sources->watched;
    unsigned major = watched->runtime.major;
    if (goes_by_memory(condition, sources))
        return NULL;
    if (sources->lacks_runtime && (id == VITAL_NONE || vitals[id].source != FROM_KERNEL))
        return "only the runtime gives that, and this run does without its socket";
    if (is_of_runtime(condition, "dotnet.") && major && major < 9)
        return "the runtime has that instrument from .NET 9; 'clrwatch help vitals' lists what "
               "every runtime has";
    if (id == VITAL_NONE || watched->phase != RUNTIME_READY)
        return NULL;
    if (id == VITAL_POH && major && major < 5)
        return "there is no pinned object heap before .NET 5";
    if (id == VITAL_HEAP_COMMITTED && major && major < 6)
        return "the runtime has no such counter before .NET 6";
    if (vitals[id].source != FROM_KERNEL)
        return NULL;
    if (!watched->visible)
        return "the process is outside our pid namespace, so the kernel's vitals are absent";
    if (id == VITAL_MEMORY)
        return NULL;
    return id == VITAL_HEAP_LIMIT ? "the GC has no limit" : likely_cause(condition);
}

static void give_up_on(const stream *out, triggers *set, size_t rule_index, const char *why) {
    notice(out, EVENT_WARNING, "the rule '%s' can get no data: %s",
           triggers_rule(set, rule_index)->text, why);
    triggers_mark_unfed(set, rule_index);
}

bool rules_give_up_on_unit(const stream *out, triggers *set, const series *measured) {
    bool gave_up = false;
    for (size_t i = 0; i < triggers_count(set); i++) {
        const rule *condition = triggers_rule(set, i);
        if (triggers_has_value(set, i, false) || triggers_is_unfed(set, i) ||
            !rule_has_amount(condition, AMOUNT_NANOSECONDS) ||
            !rule_is_about(condition, measured) || units_time_factor(measured->unit) > 0)
            continue;
        notice(
            out, EVENT_WARNING,
            "the rule '%s' cannot be judged: its counter is not known to be a time, since %s%.60s; "
            "give a plain number",
            condition->text, measured->unit[0] ? "its unit is " : "it has no unit", measured->unit);
        triggers_mark_unfed(set, i);
        gave_up = true;
    }
    return gave_up;
}

void rules_warn_of_no_data(const stream *out, triggers *set, size_t first_rule,
                           const rule_sources *sources) {
    for (size_t i = first_rule; i < triggers_count(set); i++) {
        const rule *condition = triggers_rule(set, i);
        const char *why = why_never_fed(condition, sources);
        if (triggers_has_value(set, i, false) || triggers_is_unfed(set, i))
            continue;
        if (why && !rule_is_gate(condition))
            give_up_on(out, set, i, why);
        else
            notice(out, EVENT_WARNING, "the rule '%s' has no data so far: %s", condition->text,
                   why ? why
                   : goes_by_memory(condition, sources)
                       ? "the GC has not started, or is always at work"
                   : sources->is_held_back ? "no session with the runtime is open"
                                           : likely_cause(condition));
    }
}

void rules_give_up_on_counters(const stream *out, triggers *set) {
    for (size_t i = 0; i < triggers_count(set); i++) {
        const rule *condition = triggers_rule(set, i);
        if (condition->vital != VITAL_NONE && vitals[condition->vital].source == FROM_COUNTERS &&
            !rule_is_gate(condition) && !triggers_has_value(set, i, false))
            give_up_on(out, set, i,
                       "this runtime sends no counters, as when EventSource support is off or a "
                       "native program hosts it; 'memory' and 'rss' need none");
    }
}

bool rules_check_gates_were_seen(const trigger_config *config, const bool *had_value, error *err) {
    for (size_t i = 0; i < config->rule_count; i++)
        if (config->rules[i].capture == CAPTURE_NONE && !had_value[i])
            return fail(err, ERROR_NO_DATA, "the rule '%s' never had a value, so it cannot pass",
                        config->rules[i].text) ||
                   with_remedy(err, "%s", likely_cause(&config->rules[i]));
    return true;
}
