/* Which step of an investigation comes next. docs/investigate.md gives the reasoning. */
#pragma once

#include "analysis/investigation/evidence.h"

typedef struct {
    step_action action;
    double at_s;       /* from the start; it may have passed */
    double duration_s; /* of a profile */
} planned_step;

/* While it watches for `duration_s`. STEP_END, at its time, ends the watch. */
planned_step plan_while_watching(const evidence *known, const history *past, double duration_s);
/* Afterwards, to name what was found. STEP_END ends the investigation. */
planned_step plan_to_name(const evidence *known);
