#include "counters/ending.h"

#include "base/memory.h"

/* Linux's numbers, which are the same on x86-64 and arm64. */
static const char *const signal_names[] = {
    NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
    "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
    "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};

process_ending ending_of_wait(int code, int signal) {
    return signal ? (process_ending){.cause = ENDING_SIGNAL, .signal = signal}
                  : (process_ending){.cause = ENDING_EXIT, .code = code};
}

static void describe_signal(buffer *out, int signal) {
    buffer_printf(out, " on signal %d", signal);
    if (signal > 0 && (size_t)signal < ARRAY_LEN(signal_names))
        buffer_printf(out, " (SIG%s)", signal_names[signal]);
}

const char *ending_cause_name(ending_cause cause) {
    static const char *const names[ENDING_CAUSE_COUNT] = {"unknown", "exit", "signal", "oom-kill"};
    return names[cause];
}

void ending_describe(buffer *out, process_ending ending) {
    buffer_add_text(out, "exited");
    if (ending.cause == ENDING_EXIT)
        buffer_printf(out, " with code %d", ending.code);
    else if (ending.cause == ENDING_SIGNAL)
        describe_signal(out, ending.signal);
    else if (ending.cause == ENDING_OOM_KILL)
        buffer_add_text(out, ": the kernel killed it for lack of memory (OOM kill)");
}
