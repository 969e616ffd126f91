/* Fakes the events of a trace. Method i is at METHOD_AT(i). */
#pragma once

#include "capture/nettrace/profile_decoder.h"

#define METHOD_AT(i) (0x1000U * ((i) + 1U))
/* Innermost first. */
#define STACK(...)                                                                                 \
    ((span){(const uint8_t *)(const uint64_t[]){__VA_ARGS__},                                      \
            sizeof((const uint64_t[]){__VA_ARGS__})})

enum {
    OUTSIDE = 1,
    MANAGED = 2,
    MAIN = METHOD_AT(0) + 8,
    HOT = METHOD_AT(1) + 8,
    SLEEP = METHOD_AT(2) + 8,
    POLL = METHOD_AT(3) + 8,
    ODD = METHOD_AT(4) + 8,
};

/* A millisecond passes with each event. */
void feed_event(profile_decoder *trace, const char *provider, uint32_t id, uint64_t thread,
                span payload, span stack);
void feed_sample(profile_decoder *trace, uint64_t thread, uint32_t tag, span stack);
/* Names the methods above, and says which runtime it is. */
profile *finish_with_rundown(profile_decoder *trace, uint16_t major);
profile *sample_profile(void);
