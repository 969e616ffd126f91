/* What dump and heap share: finding a target, doing one thing to it, and signals meanwhile. */
#pragma once

#include "cli/options.h"
#include "watcher/target.h"

typedef struct errand errand;

struct errand {
    const options *chosen;
    const char *purpose; /* "a dump" */
    void *context;
    bool gives_signals_back; /* for output that could stall; else they are ignored afterwards */
    /* It ends with errand_finish. */
    void (*begin)(errand *task, target *found);
    void (*on_stop)(errand *task, bool insists);
    void (*on_suspend)(errand *task); /* may be NULL */
    void (*on_beat)(errand *task);    /* a few times a second; may be NULL */

    uv_loop_t loop;
    timer *beat;
    bool has_begun;
    int code;
};

/* Returns the exit code. */
int errand_run(errand *task);
void errand_finish(errand *task, int code);
/* For the callbacks of a capture. */
void errand_warn(void *context, const error *warning);
