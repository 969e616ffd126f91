/* The verdict of an investigation: report's, settled and named by the evidence. */
#pragma once

#include "analysis/investigation/culprit.h"
#include "analysis/investigation/evidence.h"
#include "analysis/verdict.h"

/* So many looks in a row make a finalizer count as blocked. */
#define BLOCKED_FINALIZER_LOOKS 3

/* It is not to be copied, since its findings point to its culprits. */
typedef struct {
    verdict judged;
    culprit culprits[KIND_COUNT]; /* by kind */
    holder_list holders;
    unsigned unsettled; /* a KIND_BIT for each kind of growth that may or may not be a leak */
} conclusion;

/* `known` may lack anything. */
conclusion *conclusion_draw(const evidence *known, const history *past);
/* Accepts NULL. */
void conclusion_free(conclusion *drawn);
