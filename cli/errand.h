/* Finding or launching a target, doing one thing to it, and signals meanwhile. */
#pragma once

#include "cli/options.h"
#include "target/finder.h"
#include "target/launch.h"

typedef struct errand errand;

struct errand {
    const options *chosen;
    const char *purpose; /* "a dump" */
    void *context;
    bool gives_signals_back; /* for output that could stall; else they are ignored afterwards */
    bool resumes_runtime;    /* itself; else one that waits on our port is resumed at once */
    /* It ends with errand_finish. */
    void (*begin)(errand *task, target *found);
    void (*on_stop)(errand *task, bool insists);
    void (*on_suspend)(errand *task); /* may be NULL */
    void (*on_beat)(errand *task);    /* a few times a second; may be NULL */

    uv_loop_t loop;
    finder *search;
    launch *command;
    timer *beat, *step;
    bool has_begun, is_finished, has_ended_command;
    int64_t spared_until_ns;
    int code;
};

/* Returns the exit code. */
int errand_run(errand *task);
/* A launched command is then ended and waited for, and its code stands in for 0. */
void errand_finish(errand *task, int code);
/* Gives a launched command this long to end by itself. It may be INFINITY. */
void errand_spare_command(errand *task, double seconds);
/* Exits at once. `left_behind` may be NULL. */
_Noreturn void errand_leave(errand *task, const char *left_behind);
/* For the callbacks of a capture. */
void errand_warn(void *context, const error *warning);
