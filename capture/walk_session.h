/* Has the runtime walk its heap, and reads the walk to the stream's end mark. */
#pragma once

#include "capture/nettrace/heap_walk.h"
#include "ipc/session.h"
#include "target/target.h"

typedef struct {
    uint32_t buffer_mb;
    double heap_bytes; /* tells how long the walk may take; 0 if unknown */
    heap_walk *walk;   /* gets the events */
    void *context;
    /* False gives the walk up, with the cause in `err`. */
    bool (*on_bytes)(void *context, span bytes, error *err);
    /* The last call; the session may be freed in it. Without a `failure` the stream is whole. */
    void (*on_end)(void *context, const error *failure);
} walk_config;

typedef struct walk_session walk_session;

/* Never calls back before it returns. */
walk_session *walk_session_start(const target *watched, const walk_config *config);

/* Hangs up at once. If it `lingers`, `on_end` comes only once the runtime has noticed. */
void walk_session_abandon(walk_session *self, const error *why, bool lingers);
void walk_session_free(walk_session *self);

bool walk_session_was_asked(const walk_session *self);

/* Once it has ended. */
uint64_t walk_session_lost_events(const walk_session *self);
double walk_session_pause_ms(const walk_session *self);
