#include "analysis/verdict.h"

#include "analysis/verdict_context.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MIN_TICKS = 8
};
/* The time before an exit is ignored, since an exiting process closes and frees things. */
#define EXIT_NS (3 * NS_PER_S / 2)

const kind_info finding_kinds[KIND_COUNT] = {
    [KIND_MANAGED_LEAK] = {"managed-leak", "Managed leak", "B"},
    [KIND_NATIVE_LEAK] = {"native-leak", "Native leak", "B"},
    [KIND_MALLOC_RETENTION] = {"malloc-retention", "Malloc retention", "B"},
    [KIND_ASSEMBLY_LEAK] = {"assembly-leak", "Assembly leak", "assemblies"},
    [KIND_THREAD_LEAK] = {"thread-leak", "Thread leak", "threads"},
    [KIND_HANDLE_LEAK] = {"handle-leak", "Handle leak", "descriptors"},
    [KIND_VIRTUAL_GROWTH] = {"virtual-growth", "Address space growth", "B"},
    [KIND_FRAGMENTATION] = {"fragmentation", "Fragmentation", "B"},
    [KIND_SPIKE] = {"spike", "Spike", "B"},
    [KIND_STEADY] = {"steady", "Steady", ""},
    [KIND_UNDECIDED] = {"undecided", "Undecided", ""},
    [KIND_SATURATED_THREAD] = {"saturated-thread", "Saturated thread", ""},
    [KIND_GC_PAUSE] = {"gc-pause", "High GC pause", ""},
};

short_text finding_rate_text(const finding *found) {
    const char *unit = finding_kinds[found->kind].unit;
    bool is_size = unit[0] == 'B';
    double least = is_size ? 100e3 : 1;
    double per_s = found->rate >= least ? 1 : found->rate * 60 >= least ? 60 : 3600;
    const char *period = per_s == 1 ? "s" : per_s == 60 ? "min" : "h";
    double amount = fmin(fmax(found->rate * per_s, 0), 1e17);
    short_text text;
    if (is_size)
        snprintf(text.text, sizeof text.text, "%.30s/%s", format_size(amount).text, period);
    else
        snprintf(text.text, sizeof text.text, "%.*f %s/%s", amount < 10, amount, unit, period);
    return text;
}

/* Ranks leaks by the memory that they cost. So a thread leak ranks above the native memory of those
 * threads, and a few descriptors rank below a heap that grows by gigabytes. */
static double weight_of(const finding *found) {
    if (found->kind == KIND_SPIKE)
        return -2;
    if (found->kind == KIND_VIRTUAL_GROWTH)
        return -1;
    if (found->kind == KIND_HANDLE_LEAK)
        return found->rate * BYTES_PER_LEAKED_ITEM / 4; /* an assembly holds two fds */
    return found->rate * (finding_kinds[found->kind].unit[0] == 'B' ? 1 : BYTES_PER_LEAKED_ITEM);
}

static int by_weight(const void *left, const void *right) {
    double a = weight_of(left);
    double b = weight_of(right);
    return (a < b) - (a > b);
}

static void sum_up_finding(verdict *result) {
    static const char *const claims[KIND_STEADY] = {
        [KIND_MANAGED_LEAK] = "Objects that survive full collections grow by",
        [KIND_NATIVE_LEAK] = "Memory outside the GC heap grows by",
        [KIND_MALLOC_RETENTION] = "Memory that is free, but kept by glibc's malloc, grows by",
        [KIND_ASSEMBLY_LEAK] = "Assemblies are loaded and never unloaded, at",
        [KIND_THREAD_LEAK] = "Threads are started and never end, at",
        [KIND_HANDLE_LEAK] = "Descriptors are opened and never closed, at",
        [KIND_VIRTUAL_GROWTH] = "Address space is reserved and never touched, at",
        [KIND_FRAGMENTATION] =
            "Live data does not grow, but free space inside the GC heap does, by"};
    const finding *leading = &result->findings[0];
    result->kind = leading->kind;
    WRITE(result->next_step, "%s", leading->next_step);
    if (leading->kind == KIND_SPIKE)
        WRITE(result->summary, "Memory rose sharply, and is on no lasting slope.");
    else
        WRITE(result->summary, "%s %s.", claims[leading->kind], finding_rate_text(leading).text);
    if (!isnan(leading->seconds_left) && !result->ran_out)
        WRITE(result->summary, "That reaches %s in %s.", leading->limit,
              format_duration(leading->seconds_left).text);
}

static void sum_up(const verdict_context *context) {
    verdict *result = context->result;
    double seconds = history_seconds(context->past);
    qsort(result->findings, result->finding_count, sizeof(finding), by_weight);
    if (result->finding_count) {
        sum_up_finding(result);
        if (result->kind == KIND_MANAGED_LEAK && context->doubt[0])
            WRITE(result->summary, "%s", context->doubt);
    } else if (result->missing[0]) {
        result->kind = KIND_UNDECIDED;
        WRITE(result->summary, "The data neither proves a leak nor rules one out.");
        WRITE(result->next_step, "clrwatch report -p %d --duration %.0fm", context->past->pid,
              ceil(fmin(seconds * 4 / 60, 1e6)));
    } else {
        double least = least_growth_bytes(context->past->vitals[VITAL_HEAP].least);
        result->kind = KIND_STEADY;
        WRITE(result->summary,
              "Nothing keeps growing.%s%s A leak of less than about %s would not show in %s, nor "
              "would one of fewer than %d threads, descriptors or assemblies.",
              context->stopped_growth[0] ? " " : "", context->stopped_growth,
              finding_rate_text(&(finding){.rate = least / seconds}).text,
              format_duration(seconds).text, LEAST_COUNT);
    }
}

void verdict_judge(const history *past, verdict *result) {
    *result = (verdict){0};
    verdict_context context = {.past = past,
                               .end_ns = past->last.steady_ns - (past->exited ? EXIT_NS : 0),
                               .result = result};
    if (history_seconds(past) < TREND_MIN_SECONDS || past->ticks < MIN_TICKS) {
        WRITE(
            result->missing, "A trend takes %d s and %d samples at least, and this is %s with %zu.",
            TREND_MIN_SECONDS, MIN_TICKS, format_duration(history_seconds(past)).text, past->ticks);
    } else {
        judge_managed_heap(&context);
        judge_resources(&context);
    }
    judge_spikes(&context);
    judge_health(&context);
    judge_ending(&context);
    sum_up(&context);
}
