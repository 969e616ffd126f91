#include "counters/gc_text.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdio.h>

const char *gc_reason_text(uint32_t reason) {
    static const char *const names[] = {
        "small alloc", "induced",     "low memory", "empty",      "large alloc", "small full",
        "large full",  "induced",     "stress",     "low memory", "compacting",  "host memory",
        "provisional", "host memory", "tuning",     "tuning",     "tuning",      "aggressive"};
    return reason < ARRAY_LEN(names) ? names[reason] : "other";
}

short_text gc_pause_text(int64_t pause_ns) {
    double pause_ms = (double)pause_ns / NS_PER_MS;
    short_text out = format_duration(pause_ms / 1000);
    if (pause_ms < 1000)
        snprintf(out.text, sizeof out.text, "%.*f ms", pause_ms < 10 ? 2 : 1, pause_ms);
    return out;
}
