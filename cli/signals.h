/* The signals that a command answers, on its loop. */
#pragma once

#include "loop/loop.h"

#include <stdbool.h>

typedef struct signals signals;

/* All but `on_stop` may be NULL. */
typedef struct {
    void *context;
    /* `insists` once a second signal has followed the first. */
    void (*on_stop)(void *context, int signal, bool insists);
    callback on_suspend; /* we are stopped as soon as it returns */
    callback on_resume;
    callback on_resize;
} signal_handlers;

signals *signals_start(uv_loop_t *loop, signal_handlers handlers);

/* Ending a loop shuts the signals out. What comes after it may need them as they were. */
typedef struct {
    sigset_t mask;
    bool ignored[8];
} signal_state;

signal_state signals_save(void);
void signals_restore(const signal_state *state);

/* Also lets the loop close every handle, and closes it. */
void signals_end_with_loop(signals *listening, uv_loop_t *loop);
