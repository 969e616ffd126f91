#include "capture/dump_growth.h"

#include "base/file.h"
#include "base/memory.h"
#include "capture/buffer_room.h"
#include "memory/heap_source.h"
#include "memory/image/core.h"
#include "target/notice.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <utlist.h>

typedef struct waiting_dump {
    dump_growth *owner;
    const target *watched;
    stream_event captured;
    char *path, *remedy;
    bool is_baseline;
    heap_summary *summary; /* NULL unless it is complete */
    heap_growth growth;
    error failure;
    struct waiting_dump *next;
} waiting_dump;

heap_growth growth_since(heap_summary *summary, const heap_summary *baseline) {
    heap_growth growth = {0};
    heap_summary_diff(summary, baseline);
    for (; growth.count < summary->type_count && growth.count < GROWTH_MAX_TYPES &&
           summary->types[growth.count].bytes_delta > 0;
         growth.count++) {
        const heap_type *type = &summary->types[growth.count];
        growth.types[growth.count].name = type->name;
        growth.types[growth.count].count_delta = type->count_delta;
        growth.types[growth.count].bytes_delta = type->bytes_delta;
    }
    return growth;
}

/* A diff with an incomplete count on either side would show growth that there never was. */
static heap_summary *count_objects(int fd, error *err) {
    image *space = core_open(fd, err);
    clr_runtime *clr = space ? clr_open(space, err) : NULL;
    heap_summary *summary = clr ? heap_from_memory(clr, HEAP_COUNT_REACHABLE, NULL) : NULL;
    clr_close(clr);
    image_free(space);
    if (!summary || summary->complete)
        return summary;
    error_set(err, ERROR_INCOMPLETE, "%s", summary->shortfall);
    heap_summary_free(summary);
    return NULL;
}

static void read_on_pool(void *context) {
    waiting_dump *dump = context;
    const heap_summary *baseline = dump->owner->baseline;
    if (dump->owner->is_leaving || (!dump->is_baseline && !baseline))
        return;
    buffer_room room = buffer_room_measure_memory(dump->watched);
    if (!buffer_room_fit_count(&room, dump->captured.bytes, &dump->failure))
        return;
    int fd = open(dump->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        error_set(&dump->failure, ERROR_IO, "it can no longer be opened");
        return;
    }
    dump->summary = count_objects(fd, &dump->failure);
    /* Pages that have been read count as in use, to our `memory` and to Kubernetes. */
    if (room.shares_limit)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    file_close(&fd);
    if (dump->summary && !dump->is_baseline)
        dump->growth = growth_since(dump->summary, baseline);
}

static void on_read(void *context) {
    waiting_dump *dump = context;
    dump_growth *self = dump->owner;
    if (dump->is_baseline) {
        heap_summary_free(self->baseline);
        self->baseline = dump->summary;
        dump->summary = NULL;
    }
    self->queue = dump->next;
    if (self->queue)
        loop_offload(self->loop, read_on_pool, on_read, self->queue);
    if (dump->failure.code)
        notice(self->out, EVENT_NOTE, "growth cannot be told from %s: %s", dump->path,
               dump->failure.cause);
    dump->captured.growth = dump->summary ? &dump->growth : NULL;
    self->on_counted(self->context, &dump->captured);
    heap_summary_free(dump->summary);
    free(dump->path);
    free(dump->remedy);
    free(dump);
}

void dump_growth_add(dump_growth *self, const target *watched, const stream_event *captured,
                     bool is_baseline) {
    assert(!captured->reason);
    waiting_dump *dump = must_alloc(sizeof *dump);
    *dump = (waiting_dump){.owner = self,
                           .watched = watched,
                           .captured = *captured,
                           .path = must_strdup(captured->path),
                           .remedy = captured->remedy ? must_strdup(captured->remedy) : NULL,
                           .is_baseline = is_baseline};
    dump->captured.path = dump->path;
    dump->captured.remedy = dump->remedy;
    LL_APPEND(self->queue, dump);
    if (self->queue == dump)
        loop_offload(self->loop, read_on_pool, on_read, dump);
}

void dump_growth_forget_baseline(dump_growth *self) {
    assert(!self->queue);
    heap_summary_free(self->baseline);
    self->baseline = NULL;
}
