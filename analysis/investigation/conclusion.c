#include "analysis/investigation/advice.h"
#include "analysis/investigation/findings.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

#define WARM_UP_MS 600000

bool is_warming_up(const history *past) {
    return past->started_ms && past->last.unix_ms - past->started_ms < WARM_UP_MS;
}

finding *reasoning_find(reasoning *self, finding_kind kind) {
    verdict *judged = &self->drawn->judged;
    const finding *found = verdict_find(judged, kind);
    return found ? &judged->findings[found - judged->findings] : NULL;
}

finding *reasoning_add(reasoning *self, finding_kind kind, double rate) {
    return verdict_add(&self->context, kind, self->context.past->first.steady_ns,
                       self->context.end_ns, rate);
}

/* Where later snapshots were skipped, the stacks were read in their place. */
static bool covers_the_watch(const evidence *known) {
    if (known->heap.count < SERIES_LEAST_SNAPSHOTS)
        return false;
    double last_look_s = 0;
    for (size_t i = 0; i < known->step_count; i++)
        if (known->steps[i].action == STEP_SNAPSHOT || known->steps[i].action == STEP_STACKS)
            last_look_s = known->steps[i].at_s;
    return known->heap.at_s[known->heap.count - 1] >= 0.7 * last_look_s;
}

static unsigned settled_kinds(const evidence *known, const history *past) {
    return (covers_the_watch(known) ? KIND_BIT(KIND_MANAGED_LEAK) : 0) |
           (threads_only_idle(known, past) ? KIND_BIT(KIND_THREAD_LEAK) : 0) |
           (native_growth_is_warm_up(known, past)
                ? KIND_BIT(KIND_NATIVE_LEAK) | KIND_BIT(KIND_MALLOC_RETENTION)
                : 0);
}

/* After the verdict, since a step that was skipped does not by itself keep that from `steady`. */
static void say_what_was_skipped(reasoning *self) {
    const evidence *known = self->known;
    verdict *judged = &self->drawn->judged;
    for (step_action action = 0; action < STEP_END; action++) {
        const step_taken *step = evidence_find_skipped(known, action);
        if (step && !(action == STEP_SNAPSHOT && covers_the_watch(known)))
            WRITE(judged->missing, "%s: %s.", step_actions[action].left_open, step->skipped);
    }
    if (!known->stacks || !known->stacks->has_objects)
        WRITE(judged->missing, "Locks were not seen, so a deadlock is not ruled out.");
}

static void complete(reasoning *self, finding *found) {
    culprit *blamed = &self->drawn->culprits[found->kind];
    const char *advice = advice_for(found->kind, blamed);
    found->culprit = blamed;
    if (advice)
        text_copy(found->advice, sizeof found->advice, advice);
    if (strstr(found->next_step, "clrwatch investigate"))
        found->next_step[0] = '\0';
}

static void advise_on_undecided(reasoning *self) {
    verdict *judged = &self->drawn->judged;
    const step_taken *skipped = evidence_find_skipped(self->known, STEP_SNAPSHOT);
    judged->next_step[0] = '\0';
    if (self->known->is_of_files)
        WRITE(judged->next_step, "clrwatch investigate -p PID");
    else
        WRITE(judged->next_step, INVESTIGATE_COMMAND " %s", self->context.past->pid,
              skipped && strstr(skipped->skipped, "--max-pause") ? "--max-pause 30s"
              : history_seconds(self->context.past) < 250        ? "--duration 5m"
                                                                 : "--duration 1h");
}

conclusion *conclusion_draw(const evidence *known, const history *past) {
    conclusion *drawn = must_alloc(sizeof *drawn);
    verdict *judged = &drawn->judged;
    reasoning self = {known, drawn, {.past = past, .result = judged}};
    if (!known->is_of_files)
        self.context = verdict_gather(past, settled_kinds(known, past), judged);
    drawn->holders = holder_growth_rank(&known->heap);
    reason_about_resources(&self);
    reason_about_heap(&self);
    reason_about_threads(&self);
    for (size_t i = 0; i < judged->finding_count; i++)
        complete(&self, &judged->findings[i]);
    for (size_t i = 0; i < judged->note_count; i++)
        complete(&self, &judged->notes[i]);
    /* The heap's sizes alone bound a leak too loosely for an investigation. */
    if (!known->is_of_files && !covers_the_watch(known) && !judged->finding_count &&
        !judged->missing[0])
        WRITE(judged->missing, "There were too few snapshots to rule out a slow leak.");
    verdict_sum_up(&self.context);
    say_what_was_skipped(&self);
    if (judged->kind == KIND_UNDECIDED)
        advise_on_undecided(&self);
    drawn->unsettled = self.context.unsettled;
    return drawn;
}

void conclusion_free(conclusion *drawn) {
    for (size_t i = 0; drawn && i < KIND_COUNT; i++)
        culprit_free(&drawn->culprits[i]);
    free(drawn);
}
