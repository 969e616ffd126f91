/* Takes the steps of an investigation, one at a time, with a watcher's captures. */
#pragma once

#include "analysis/investigation/evidence.h"
#include "watcher/watcher.h"

#define INVESTIGATION_USUAL_S 60
#define INVESTIGATION_MOST_PAUSE_S 2

typedef struct {
    double duration_s, most_pause_s;
    bool keeps_files;    /* its captures go to the watcher's folder */
    const history *past; /* of the watcher's stream; borrowed */
    void *context;
    void (*on_step)(void *context, const char *sentence); /* before each, and if it gives nothing */
    callback on_finished;                                 /* which may free the investigator */
} investigator_config;

typedef struct investigator investigator;

/* Once the watcher has attached, which may be before `*watch` is set. That is NULL again once the
 * watcher has finished, and no step is then taken. */
investigator *investigator_start(uv_loop_t *loop, watcher *const *watch,
                                 const investigator_config *config);
/* Accepts NULL. No capture of its may be under way, as holds once it or its watcher has finished.
 */
void investigator_free(investigator *self);

/* Takes no further step, as when the process has exited. `on_finished` still comes. */
void investigator_end(investigator *self);

/* What is known so far. Its `watched` is NULL until the watch is over. */
const evidence *investigator_evidence(const investigator *self);
