/* Threads' stacks out of a short CPU profile. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/stacks/summary.h"

/* The runtime's sampler keeps no more frames of a stack. */
#define SAMPLER_MAX_DEPTH 100

/* Takes each thread's first sample. The profile must have its timelines, and its waiting threads.
 */
stack_summary *stacks_from_profile(const profile *sampled);
