/* When one rung may have a capture: its budget, its cooldown and its retries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RETRY_FIRST_S 10
#define RETRY_LONGEST_S 600

typedef enum {
    CAPTURE_TAKEN,
    CAPTURE_MISSED,       /* failed or skipped: it spends nothing, and is tried again */
    CAPTURE_OUT_OF_BYTES, /* no later try could succeed either */
} capture_outcome;

typedef struct {
    int64_t left;
    int64_t not_before_ns;
    int64_t retry_s;  /* 0 unless the last try missed */
    bool needs_false; /* the condition has held since the last capture */
    bool wanted, taken;
} budget;

bool budget_allows(const budget *account, int64_t time_ns);
void budget_settle(budget *account, capture_outcome outcome, int64_t time_ns, double cooldown_s);
