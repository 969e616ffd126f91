/* Takes one heap snapshot, which forces a gen 2 GC. */
#pragma once

#include "capture/dump.h"
#include "capture/nettrace/heap_walk.h"

typedef struct {
    const char *path;   /* for the raw stream; NULL for none */
    int fd;             /* else it goes here, unless this is -1 */
    dump_options files; /* its type is not used */
    uint32_t buffer_mb; /* of the runtime; 0 sizes it from the heap */
    bool keeps_graph;
    /* After a cancel, wait until the runtime has noticed: for a caller with other sessions to stop.
     */
    bool lingers;
} snapshot_options;

typedef struct {
    void *context;
    void (*on_warning)(void *context, const error *warning);
    /* `summary` is the callee's, and NULL unless the status is DUMP_WRITTEN. It may be incomplete:
     * the file is kept all the same. */
    void (*on_done)(void *context, const dump_result *result, heap_summary *summary);
} snapshot_callbacks;

typedef struct snapshot_job snapshot_job;

/* `watched` must live until `on_done`, which never comes before this returns. */
snapshot_job *snapshot_take(const target *watched, const snapshot_options *options,
                            snapshot_callbacks callbacks);
/* Hangs up on the runtime and leaves no file. `on_done` still comes. */
void snapshot_cancel(snapshot_job *job);

typedef struct {
    enum {
        SNAPSHOT_WALKING, /* the target stands still */
        SNAPSHOT_READING,
        SNAPSHOT_ANALYSING,
    } stage;
    uint64_t objects;
    int percent; /* of the analysis */
} snapshot_progress;

snapshot_progress snapshot_get_progress(const snapshot_job *job);
