/* Turns a target_spec into a process whose runtime has answered. */
#pragma once

#include "target/target.h"

typedef struct finder finder;

typedef struct {
    void *context;
    void (*on_found)(void *context, target *found); /* lent until finder_release */
    void (*on_waiting)(void *context);
    void (*on_failed)(void *context, const error *failure);
} finder_callbacks;

/* For TARGET_COMMAND, `spec->text` is the port that the command will be told of. Fails if a port
 * cannot be opened. */
finder *finder_new(uv_loop_t *loop, const target_spec *spec, bool needs_runtime,
                   finder_callbacks callbacks, error *err);
void finder_free(finder *search);

void finder_set_command(finder *search, pid_t command);

/* Never calls back before it returns. */
void finder_search(finder *search);

/* Ends the search, or lets go of what it found. */
void finder_release(finder *search);
