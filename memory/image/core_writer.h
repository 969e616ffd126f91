/* Writes an ELF core of a process from outside. It is stopped only while its own pages are copied,
 * nothing is written to it, and none of its code is run. */
#pragma once

#include "proc/process.h"

#include <stdatomic.h>

#define CORE_WRITER_CALM_WAIT_S 5
#define CORE_WRITER_STALL_S 10

/* Set the fields down to the gap, and zero the rest. */
typedef struct {
    const process *target;
    int fd;
    /* A 32-bit variable of the target's. The core is taken at a moment when it is 0, if one comes
     * within CORE_WRITER_CALM_WAIT_S. */
    uint64_t busy_flag;
    /* Each piece goes to the disk at once, since our page cache counts against a limit. */
    bool spares_cache;
    int64_t most_pause_ns; /* for all stops together; 0 for no limit */

    /* For any thread. */
    atomic_bool is_cancelled, holds_target;
    atomic_uint_fast64_t written, expected;

    /* Afterwards. */
    int64_t pause_ns; /* of all stops together */
    uint64_t size;    /* of the file, with its holes */
    bool lacks_files; /* the target died once it was let go, and some of them went with it */
} core_writer;

/* Blocks. The file must be empty. */
bool core_writer_run(core_writer *writer, error *err);
/* From another thread. Returns once the target runs again. */
void core_writer_cancel(core_writer *writer);
