/* Whether a dump can be taken without harm. All of it may block. */
#pragma once

#include "capture/options.h"
#include "proc/runtime_files.h"
#include "target/target.h"

/* Left free beside a dump: a tenth of its size, and at least this. */
#define DUMP_SPARE_BYTES 64e6

typedef struct {
    double size;            /* an upper estimate; 0 when we cannot look into the process */
    double threads;         /* NaN then */
    double cgroup_headroom; /* infinite without a limit */
    double free_memory;     /* of the machine */
} dump_needs;

/* Checks that createdump is there and can run. A request without it costs the process its
 * diagnostics socket, or leaves a forked copy of it behind. */
bool dump_check_createdump(const target *watched, const runtime_files *files, error *err);

dump_needs dump_estimate(const target *watched, const runtime_files *files, dump_type type);

/* Says how long the target will stand still. Leaves `text` empty if there is no telling. */
void dump_describe_pause(const dump_needs *needs, char *text, size_t size);

bool dump_folder_is_in_memory(int folder);

/* These suit any kind of capture. `fd` is on the disk, which the user knows as `folder`. */
bool capture_check_cap(const char *noun, double size, const capture_options *options, error *err);
bool capture_check_headroom(const target *watched, work_kind work, const capture_options *options,
                            error *err);
/* The room to ask for a file of that size. */
double dump_with_spare(double size);
bool capture_check_disk(const char *noun, double size, int fd, const char *folder, error *err);

/* Room on the disk for `copies` of the dump and, in a folder that lives in memory, in memory. */
bool dump_check_room(int folder, const char *path, const dump_needs *needs, int copies, error *err);
