/* Warnings about rules that may never fire. */
#pragma once

#include "target/target.h"
#include "triggers/triggers.h"

/* Under a cgroup limit the GC keeps its heap to this share of it, by default. */
#define GC_SHARE_OF_LIMIT 0.75

/* When it is armed. `latest` has the latest of each vital. */
void rule_advise_on_reach(const stream *out, const rule *condition, const target *watched,
                          const double latest[VITAL_COUNT]);
void rules_warn_of_no_data(const stream *out, const triggers *set, size_t first_rule);

/* Fails if a --fail-when rule never had a value: a gate must not pass unseen. */
bool rules_check_gates_were_seen(const trigger_config *config, const bool *had_value, error *err);
