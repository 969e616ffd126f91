/* What to fix: a type, the field that holds it, the path between, and methods. Names are the
 * target's text. */
#pragma once

#include "analysis/heap/path_lines.h"
#include "analysis/profile/profile.h"
#include "analysis/stacks/summary.h"

#define CULPRIT_MOST_METHODS 4

typedef struct {
    char *way, *type; /* "static Driver.Pools" or "[*].Statements", and what that leads to */
    char *row;        /* both, with counts, as `heap --why` prints them */
    bool is_own;
} culprit_hop;

typedef struct {
    char *name;
    char *file; /* NULL if it is not known */
    uint32_t line;
    const char *role; /* "Made in", "Stuck in"... */
} culprit_method;

/* Zero is empty, and what is not known stays NULL. */
typedef struct culprit {
    char *type, *holder;
    culprit_hop path[PATH_MOST_LINES];
    size_t path_count;
    culprit_method methods[CULPRIT_MOST_METHODS];
    size_t method_count;
    const char *role; /* for the methods that are added next */
    buffer clues;     /* every type and frame that was met, for the advice */
} culprit;

void culprit_free(culprit *found);

void culprit_forget_methods(culprit *found);

/* The objects of that step are what piles up. */
void culprit_set_path(culprit *found, const heap_summary *summary, uint32_t step);
/* Adds up to `most` of the app's innermost frames, or the innermost telling one if it has none. */
void culprit_add_stack(culprit *found, const stack_summary *stacks, uint32_t stack, size_t most);

/* Whether a stack of a profile counts. `node` is its innermost. */
typedef bool (*stack_filter)(const void *context, const profile *samples, const call_node *node);
/* Adds the methods that have most of the weight of those stacks, and returns that weight. `found`
 * may be NULL, and so may `counts` for all stacks. */
double culprit_add_profile(culprit *found, const profile *samples, stack_filter counts,
                           const void *context);
