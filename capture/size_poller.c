#include "capture/size_poller.h"

#include "base/file.h"
#include "base/memory.h"
#include "capture/dump_plan.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

struct size_poller {
    uv_loop_t *loop;
    int folder;
    double bytes;
    double seen; /* the pool's, while it looks */
    bool is_looking, is_freed;
};

size_poller *size_poller_new(uv_loop_t *loop, int folder) {
    size_poller *gauge = must_alloc(sizeof *gauge);
    *gauge = (size_poller){.loop = loop, .folder = fcntl(folder, F_DUPFD_CLOEXEC, 0), .bytes = NAN};
    return gauge;
}

static void look(void *context) {
    size_poller *gauge = context;
    struct stat status;
    bool is_there = fstatat(gauge->folder, TEMP_FILE_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0;
    gauge->seen = is_there ? (double)status.st_size : 0;
}

static void on_looked(void *context) {
    size_poller *gauge = context;
    gauge->is_looking = false;
    /* A draft that has been moved into place has not shrunk. */
    gauge->bytes = fmax(gauge->bytes, gauge->seen);
    if (gauge->is_freed)
        size_poller_free(gauge);
}

double size_poller_read(size_poller *gauge) {
    if (!gauge->is_looking) {
        gauge->is_looking = true;
        loop_offload(gauge->loop, look, on_looked, gauge);
    }
    return gauge->bytes;
}

void size_poller_free(size_poller *gauge) {
    if (!gauge)
        return;
    gauge->is_freed = true;
    if (gauge->is_looking)
        return;
    file_close(&gauge->folder);
    free(gauge);
}
