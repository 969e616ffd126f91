/* What the parts of a conclusion share. Each adds findings to the verdict, or names their culprits.
 */
#pragma once

#include "analysis/investigation/conclusion.h"
#include "analysis/verdict_context.h"

typedef struct {
    const evidence *known;
    conclusion *drawn;
    verdict_context context;
} reasoning;

/* The finding of that kind, to be changed; NULL if there is none. */
finding *reasoning_find(reasoning *self, finding_kind kind);
/* Adds one for the whole watch. */
finding *reasoning_add(reasoning *self, finding_kind kind, double rate);

void reason_about_heap(reasoning *self);
void reason_about_threads(reasoning *self);
void reason_about_resources(reasoning *self);

/* Names that holder, and what piles up in it. */
void reasoning_blame_holder(reasoning *self, culprit *found, const holder_growth *growth);

/* In its first minutes, a process compiles its code and fills its tables. */
bool is_warming_up(const history *past);

/* Whether the growth that the history shows is harmless, going by a closer look. */
bool threads_only_idle(const evidence *known, const history *past);
bool native_growth_is_warm_up(const evidence *known, const history *past);
