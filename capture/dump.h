/* Takes one dump. It cannot be cancelled, and is never timed out while createdump lives. */
#pragma once

#include "capture/dump_plan.h"

/* How long a runtime may leave the request lying before it starts createdump. */
#define DUMP_START_TIMEOUT_S 10

typedef enum {
    DUMP_WRITTEN,
    DUMP_SKIPPED, /* a check failed, and the target was not asked */
    DUMP_FAILED,
} dump_status;

typedef struct {
    dump_status status;
    const char *path;
    double bytes;
    double pause_ms; /* from the request to its answer */
    bool over_cap;
    const error *failure; /* unless it was written */
} dump_result;

typedef struct {
    void *context;
    void (*on_warning)(void *context, const error *warning);
    void (*on_done)(void *context, const dump_result *result);
} dump_callbacks;

typedef struct dump_job dump_job;

/* `watched` must live until `on_done`, which never comes before this returns. The job lasts as
 * long. */
dump_job *dump_take(const target *watched, const char *path, const dump_options *options,
                    dump_callbacks callbacks);

/* NaN while unknown. Neither blocks: what is written is as of the call before. */
double dump_written_bytes(dump_job *job);
double dump_expected_bytes(const dump_job *job);

/* Runs the checks alone: the result is DUMP_SKIPPED, with a `failure` if one failed. */
void dump_rehearse(const target *watched, const char *path, const dump_options *options,
                   dump_callbacks callbacks);
