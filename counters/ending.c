#include "counters/ending.h"

const char *ending_cause_name(ending_cause cause) {
    static const char *const names[ENDING_CAUSE_COUNT] = {"unknown", "exit", "signal", "oom-kill"};
    return names[cause];
}

void ending_describe(buffer *out, process_ending ending) {
    buffer_add_text(out, "exited");
    if (ending.cause == ENDING_EXIT)
        buffer_printf(out, " with code %d", ending.code);
    else if (ending.cause == ENDING_SIGNAL)
        buffer_printf(out, " on signal %d", ending.signal);
    else if (ending.cause == ENDING_OOM_KILL)
        buffer_add_text(out, ": the kernel killed it for lack of memory (OOM kill)");
}
