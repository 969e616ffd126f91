/* Advice for patterns that are met again and again. Finding a culprit does not depend on it. */
#pragma once

#include "analysis/investigation/culprit.h"
#include "analysis/verdict.h"

/* NULL if no pattern fits. */
const char *advice_for(finding_kind kind, const culprit *found);
