#include "analysis/verdict.h"

#include <math.h>
#include <stdio.h>

const kind_info finding_kinds[KIND_COUNT] = {
    [KIND_MANAGED_LEAK] = {"managed-leak", "Managed leak", "B"},
    [KIND_NATIVE_LEAK] = {"native-leak", "Native leak", "B"},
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
