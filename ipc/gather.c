#include "ipc/gather.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <utlist.h>

#define MOST_AT_ONCE 256

typedef struct {
    uv_loop_t *loop;
    int set;               /* an epoll of all the streams */
    fd_watch *first_bytes; /* of that; paused during the wait */
    timer *wait;
    gathered_watch *watches;
    uint64_t count;
    size_t bytes;     /* since a rest was last asked for */
    uint64_t rest_ms; /* that was asked for while they were served */
    bool is_resting;
    struct epoll_event *ready; /* while they are served, of which there are `ready_count` */
    int ready_count;
} gatherer;

struct gathered_watch {
    gatherer *all;
    int fd;
    callback on_readable;
    void *context;
    gathered_watch *next;
};

static void set_resting(gatherer *all, bool is_resting) {
    for (gathered_watch *watch = all->watches; watch && is_resting != all->is_resting;
         watch = watch->next)
        epoll_ctl(all->set, EPOLL_CTL_MOD, watch->fd,
                  &(struct epoll_event){is_resting ? EPOLLRDHUP : EPOLLIN, {.ptr = watch}});
    all->is_resting = is_resting;
}

static void on_first_bytes(void *context) {
    gatherer *all = context;
    uint64_t wait_ms = 1 + all->count / GATHER_STREAMS_PER_MS;
    fd_watch_pause(all->first_bytes);
    timer_start(all->wait, wait_ms < GATHER_LONGEST_MS ? wait_ms : GATHER_LONGEST_MS);
}

static void watch_or_end(gatherer *all) {
    if (all->count) {
        fd_watch_resume(all->first_bytes);
        return;
    }
    all->loop->data = NULL;
    fd_watch_free(all->first_bytes);
    timer_free(all->wait);
    file_close(&all->set);
    free(all);
}

/* After a rest most have bytes, so asking which would cost more than it saves. */
static int list_all(const gatherer *all, struct epoll_event ready[MOST_AT_ONCE]) {
    int count = 0;
    for (gathered_watch *watch = all->watches; watch; watch = watch->next)
        ready[count++].data.ptr = watch;
    return count;
}

static void serve_ready(void *context) {
    gatherer *all = context;
    struct epoll_event ready[MOST_AT_ONCE];
    all->rest_ms = 0;
    all->ready = ready;
    all->ready_count =
        all->is_resting ? list_all(all, ready) : epoll_wait(all->set, ready, MOST_AT_ONCE, 0);
    for (int i = 0; i < all->ready_count; i++) {
        gathered_watch *watch = ready[i].data.ptr;
        bool was_asked = all->rest_ms > 0;
        if (watch)
            watch->on_readable(watch->context);
        /* After a rest they are ready in this order, and its tick should see what the others have.
         */
        if (ready[i].data.ptr && all->rest_ms && !was_asked) {
            LL_DELETE(all->watches, watch);
            LL_APPEND(all->watches, watch);
        }
    }
    all->ready = NULL;
    set_resting(all, all->rest_ms && all->count <= MOST_AT_ONCE);
    if (all->is_resting)
        timer_start(all->wait, all->rest_ms);
    watch_or_end(all);
}

static gatherer *gatherer_of(uv_loop_t *loop) {
    if (loop->data)
        return loop->data;
    gatherer *all = loop->data = must_alloc(sizeof *all);
    *all = (gatherer){.loop = loop, .set = epoll_create1(EPOLL_CLOEXEC)};
    all->wait = timer_new(loop, serve_ready, all);
    all->first_bytes = all->set < 0 ? NULL : fd_watch_new(loop, all->set, on_first_bytes, all);
    return all;
}

gathered_watch *gathered_watch_new(uv_loop_t *loop, int fd, callback on_readable, void *context) {
    gathered_watch *watch = must_alloc(sizeof *watch);
    *watch = (gathered_watch){gatherer_of(loop), fd, on_readable, context, NULL};
    set_resting(watch->all, false);
    LL_APPEND(watch->all->watches, watch);
    watch->all->count++;
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = watch};
    if (epoll_ctl(watch->all->set, EPOLL_CTL_ADD, fd, &wanted) == 0)
        return watch;
    gathered_watch_free(watch);
    return NULL;
}

void gathered_watch_note_bytes(gathered_watch *watch, size_t count) {
    watch->all->bytes += count;
}

bool gather_rest(uv_loop_t *loop, uint64_t ms) {
    gatherer *all = loop->data;
    if (!all)
        return false;
    all->rest_ms =
        all->bytes <= GATHER_MOST_BYTES_FOR_REST && ms <= GATHER_LONGEST_REST_MS ? ms : 0;
    all->bytes = 0;
    return all->rest_ms > 0;
}

void gathered_watch_end_rest(gathered_watch *watch) {
    watch->all->rest_ms = 0;
    set_resting(watch->all, false);
}

void gathered_watch_free(gathered_watch *watch) {
    if (!watch)
        return;
    gatherer *all = watch->all;
    epoll_ctl(all->set, EPOLL_CTL_DEL, watch->fd, NULL);
    for (int i = 0; all->ready && i < all->ready_count; i++)
        if (all->ready[i].data.ptr == watch)
            all->ready[i].data.ptr = NULL;
    LL_DELETE(all->watches, watch);
    free(watch);
    if (--all->count == 0 && !all->ready)
        watch_or_end(all);
}
