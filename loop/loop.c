#include "loop/loop.h"

#include "base/memory.h"

#include <stdlib.h>

/* The handle comes first in each, so that its address is the block's. */
struct timer {
    uv_timer_t handle;
    callback on_time;
    void *context;
};

struct fd_watch {
    uv_poll_t handle;
    callback on_readable;
    void *context;
};

typedef struct {
    uv_work_t request;
    callback work, done;
    void *context;
} offload;

void loop_init(uv_loop_t *loop) {
    loop->data = NULL;
    uv_loop_init(loop);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

timer *timer_new(uv_loop_t *loop, callback on_time, void *context) {
    timer *alarm = must_alloc(sizeof *alarm);
    uv_timer_init(loop, &alarm->handle);
    alarm->on_time = on_time;
    alarm->context = context;
    return alarm;
}

static void on_timer(uv_timer_t *handle) {
    timer *alarm = (timer *)handle;
    alarm->on_time(alarm->context);
}

void timer_start(timer *alarm, uint64_t delay_ms) {
    uv_update_time(alarm->handle.loop);
    uv_timer_start(&alarm->handle, on_timer, delay_ms, 0);
}

void timer_stop(timer *alarm) {
    uv_timer_stop(&alarm->handle);
}

void timer_free(timer *alarm) {
    if (alarm)
        uv_close((uv_handle_t *)&alarm->handle, free_handle);
}

static void on_poll(uv_poll_t *handle, int status, int events) {
    (void)events;
    fd_watch *watch = (fd_watch *)handle;
    /* libuv stops at an error, but bytes may still be waiting behind it. */
    if (status < 0)
        uv_poll_start(handle, UV_READABLE, on_poll);
    watch->on_readable(watch->context);
}

fd_watch *fd_watch_new(uv_loop_t *loop, int fd, callback on_readable, void *context) {
    fd_watch *watch = must_alloc(sizeof *watch);
    if (uv_poll_init(loop, &watch->handle, fd) != 0) {
        free(watch);
        return NULL;
    }
    watch->on_readable = on_readable;
    watch->context = context;
    uv_poll_start(&watch->handle, UV_READABLE, on_poll);
    return watch;
}

void fd_watch_pause(fd_watch *watch) {
    uv_poll_stop(&watch->handle);
}

void fd_watch_resume(fd_watch *watch) {
    uv_poll_start(&watch->handle, UV_READABLE, on_poll);
}

void fd_watch_free(fd_watch *watch) {
    if (watch)
        uv_close((uv_handle_t *)&watch->handle, free_handle);
}

static void on_work(uv_work_t *request) {
    offload *job = (offload *)request;
    job->work(job->context);
}

static void on_work_done(uv_work_t *request, int status) {
    (void)status;
    offload *job = (offload *)request;
    job->done(job->context);
    free(job);
}

void loop_offload(uv_loop_t *loop, callback work, callback done, void *context) {
    offload *job = must_alloc(sizeof *job);
    *job = (offload){.work = work, .done = done, .context = context};
    uv_queue_work(loop, &job->request, on_work, on_work_done);
}
