#include "cli/errand.h"

#include "cli/messages.h"
#include "cli/signals.h"
#include "ipc/commands.h"
#include "watcher/finder.h"

#define BEAT_MS 250

void errand_finish(errand *task, int code) {
    task->code = code;
    task->has_begun = false;
    timer_stop(task->beat);
    uv_stop(&task->loop);
}

void errand_warn(void *context, const error *warning) {
    (void)context;
    say("warning: %s", warning->cause);
}

static void on_beat(void *context) {
    errand *task = context;
    timer_start(task->beat, BEAT_MS);
    task->on_beat(task);
}

static void on_found(void *context, target *found) {
    errand *task = context;
    task->has_begun = true;
    /* Else a runtime that waits on our port would never start. */
    if (task->chosen->watch.target.kind == TARGET_PORT_LISTEN)
        ipc_resume_runtime(found->channel);
    if (task->on_beat)
        timer_start(task->beat, BEAT_MS);
    task->begin(task, found);
}

static void on_waiting(void *context) {
    say("waiting for %s", ((errand *)context)->chosen->watch.target.text);
}

static void on_failed(void *context, const error *failure) {
    errand_finish(context, say_error(failure));
}

static void on_stop(void *context, int signal, bool insists) {
    (void)signal;
    errand *task = context;
    if (task->has_begun) {
        task->on_stop(task, insists);
        return;
    }
    say("stopped before %s was taken", task->purpose);
    errand_finish(task, ERROR_CAPTURE);
}

static void on_suspend(void *context) {
    errand *task = context;
    if (task->has_begun && task->on_suspend)
        task->on_suspend(task);
}

int errand_run(errand *task) {
    error failure;
    signal_state before = signals_save();
    uv_loop_init(&task->loop);
    task->beat = timer_new(&task->loop, on_beat, task);
    signals *listening = signals_start(
        &task->loop,
        (signal_handlers){.context = task, .on_stop = on_stop, .on_suspend = on_suspend});
    finder *search =
        finder_new(&task->loop, &task->chosen->watch.target, true,
                   (finder_callbacks){task, on_found, on_waiting, on_failed}, &failure);
    if (search) {
        finder_search(search);
        uv_run(&task->loop, UV_RUN_DEFAULT);
    } else {
        task->code = say_error(&failure);
    }
    finder_free(search);
    timer_free(task->beat);
    signals_end_with_loop(listening, &task->loop);
    if (task->gives_signals_back)
        signals_restore(&before);
    return task->code;
}
