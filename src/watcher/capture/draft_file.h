/* A capture that we write ourselves: hidden beside its destination, with mode 0600, until it is
 * whole. All of it may block. Errors are ERROR_FAILURE. */
#pragma once

#include "watcher/capture/dump_plan.h"
#include "watcher/capture/raw_tee.h"

typedef struct {
    destination place;
    stage hidden;
    int fd;
} draft_file;

#define NO_DRAFT_FILE ((draft_file){.place.folder = -1, .hidden = NO_STAGE, .fd = -1})

/* Close it either way. */
bool draft_file_open(draft_file *draft, const char *path, const dump_options *options, error *err);

/* Whether a `noun` of this size fits the disk and the cap. Errors are ERROR_CAPTURE. */
bool draft_file_check_room(const draft_file *draft, const char *noun, double size,
                           const dump_options *options, bool *over_cap, error *err);

/* How to copy a stream into the draft of `path`; or, if that is NULL, to `fd`, with no cap. */
raw_tee_config draft_file_tee(const draft_file *draft, const char *path,
                              const dump_options *options, int fd, const char *name);

/* Afterwards `place.path` has the name that it got. */
bool draft_file_publish(draft_file *draft, error *err);

/* What was not published is removed. */
void draft_file_close(draft_file *draft);

/* Unless `err` is set already or there is no `*path`, publishes it and replaces that with the name
 * that it got. Then closes it. */
void draft_file_conclude(draft_file *draft, char **path, error *err);
