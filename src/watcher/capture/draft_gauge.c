#include "watcher/capture/draft_gauge.h"

#include "base/file.h"
#include "base/memory.h"
#include "watcher/capture/dump_plan.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

struct draft_gauge {
    uv_loop_t *loop;
    int folder;
    double bytes;
    double seen; /* the pool's, while it looks */
    bool is_looking, is_freed;
};

draft_gauge *draft_gauge_new(uv_loop_t *loop, int folder) {
    draft_gauge *gauge = must_alloc(sizeof *gauge);
    *gauge = (draft_gauge){.loop = loop, .folder = fcntl(folder, F_DUPFD_CLOEXEC, 0), .bytes = NAN};
    return gauge;
}

static void look(void *context) {
    draft_gauge *gauge = context;
    struct stat status;
    bool is_there = fstatat(gauge->folder, DUMP_DRAFT_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0;
    gauge->seen = is_there ? (double)status.st_size : 0;
}

static void on_looked(void *context) {
    draft_gauge *gauge = context;
    gauge->is_looking = false;
    /* A draft that has been moved into place has not shrunk. */
    gauge->bytes = fmax(gauge->bytes, gauge->seen);
    if (gauge->is_freed)
        draft_gauge_free(gauge);
}

double draft_gauge_read(draft_gauge *gauge) {
    if (!gauge->is_looking) {
        gauge->is_looking = true;
        loop_offload(gauge->loop, look, on_looked, gauge);
    }
    return gauge->bytes;
}

void draft_gauge_free(draft_gauge *gauge) {
    if (!gauge)
        return;
    gauge->is_freed = true;
    if (gauge->is_looking)
        return;
    file_close(&gauge->folder);
    free(gauge);
}
