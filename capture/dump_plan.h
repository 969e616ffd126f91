/* Where the target will write a dump: beside its destination if it can reach that, else in a
 * temporary folder of its own, from which we bring the file out. All of it may block. */
#pragma once

#include "capture/destination.h"
#include "target/target.h"

#define TEMP_FILE_NAME "partial"

typedef struct {
    dump_type type;
    bool overwrite;
    bool skip_room_checks;
    double most_bytes;          /* infinite for no cap */
    const char *folder_to_make; /* if it is missing; may be NULL */
} dump_options;

typedef struct {
    destination place;
    staging_dir draft;
    buffer inner_path;     /* of the draft, as the target sees it */
    double expected_bytes; /* an upper estimate; 0 if there is none */
    bool over_cap;
    error warning; /* its kind is set if there is one */
} dump_plan;

/* Runs every check. Close the plan either way. */
bool dump_plan_make(dump_plan *plan, const target *watched, const char *path,
                    const dump_options *options, error *err);

/* Checks that the draft `name` in `from` is a whole dump by `owner`, of at most `most_bytes`, and
 * publishes it. `bytes` is its size if it is whole, else 0. */
bool dump_plan_finish(destination *place, const staging_dir *from, const char *name, uid_t owner,
                      double most_bytes, double *bytes, error *err);

void dump_plan_close(dump_plan *plan);
