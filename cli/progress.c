#include "cli/progress.h"

#include "base/clock.h"
#include "capture/room_guard.h"
#include "cli/messages.h"

#include <uv.h>

#define POLL_NS (200 * NS_PER_MS)
/* musl's default is 128 KiB. */
#define STACK_BYTES (8 << 20)

typedef struct {
    void (*work)(void *context, atomic_int *percent);
    void *context;
    atomic_int percent;
    uv_mutex_t lock;
    uv_cond_t ended;
    bool has_ended;
} progress_task;

static void run(void *context) {
    progress_task *task = context;
    room_guard_follow();
    task->work(task->context, &task->percent);
    uv_mutex_lock(&task->lock);
    task->has_ended = true;
    uv_cond_signal(&task->ended);
    uv_mutex_unlock(&task->lock);
}

void run_with_progress(const char *activity, void (*work)(void *context, atomic_int *percent),
                       void *context) {
    progress_task task = {.work = work, .context = context};
    uv_thread_t thread;
    uv_mutex_init(&task.lock);
    uv_cond_init(&task.ended);
    if (uv_thread_create_ex(&thread, &(uv_thread_options_t){UV_THREAD_HAS_STACK_SIZE, STACK_BYTES},
                            run, &task) == 0) {
        uv_mutex_lock(&task.lock);
        while (!task.has_ended) {
            int percent = task.percent;
            say_progress(percent ? "%s: %d%%" : "%s", activity, percent);
            uv_cond_timedwait(&task.ended, &task.lock, POLL_NS);
        }
        uv_mutex_unlock(&task.lock);
        uv_thread_join(&thread);
        room_guard_follow();
    } else {
        run(&task);
    }
    uv_cond_destroy(&task.ended);
    uv_mutex_destroy(&task.lock);
}
