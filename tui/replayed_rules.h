/* The rules of a recorded run. Its events name them, and its values say how near they were. */
#pragma once

#include "counters/stream.h"
#include "triggers/triggers.h"

typedef struct replayed_rules replayed_rules;

replayed_rules *replayed_rules_new(double interval_s);
/* Accepts NULL. */
void replayed_rules_free(replayed_rules *set);
observer replayed_rules_observer(replayed_rules *set);
const triggers *replayed_rules_state(const replayed_rules *set);
