#include "capture/outside.h"

#include "memory/clr/runtime.h"
#include "memory/image/process.h"

bool outside_can_read(const process *found, error *err) {
    image *space = process_image_open(found, err);
    error unknown = {.cause = "its GC has not started"};
    bool can_read = space && clr_find_gc_flag(space, &unknown);
    if (space && !can_read) {
        error_set(err, ERROR_UNREACHABLE, "cannot read the memory of process %d: %s", found->pid,
                  unknown.cause);
        error_set_remedy(err, "--source runtime works with every release of .NET");
    }
    image_free(space);
    return can_read;
}
