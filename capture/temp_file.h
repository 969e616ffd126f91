/* A capture that we write ourselves: hidden beside its destination, with mode 0600, until it is
 * whole. All of it may block. */
#pragma once

#include "capture/dump_plan.h"
#include "capture/raw_tee.h"

typedef struct {
    destination place;
    staging_dir hidden;
    int fd;
} temp_file;

#define NO_TEMP_FILE ((temp_file){.place.folder = -1, .hidden = NO_STAGING_DIR, .fd = -1})

/* Close it either way. */
bool temp_file_open(temp_file *draft, const char *path, const dump_options *options, error *err);

/* Whether a `noun` of this size fits the disk and the cap. */
bool temp_file_check_room(const temp_file *draft, const char *noun, double size,
                          const dump_options *options, bool *over_cap, error *err);

/* How to copy a stream into the draft of `path`; or, if that is NULL, to `fd`, with no cap. */
raw_tee_config temp_file_tee(const temp_file *draft, const char *path, const dump_options *options,
                             int fd, const char *name);

/* Afterwards `place.path` has the name that it got. */
bool temp_file_publish(temp_file *draft, error *err);

/* What was not published is removed. */
void temp_file_close(temp_file *draft);

/* Unless `err` is set already or there is no `*path`, publishes it and replaces that with the name
 * that it got. Then closes it. */
void temp_file_conclude(temp_file *draft, char **path, error *err);
