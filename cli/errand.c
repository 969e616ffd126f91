#include "cli/errand.h"

#include "cli/messages.h"
#include "cli/signals.h"
#include "ipc/commands.h"

#include <math.h>
#include <unistd.h>

#define BEAT_MS 250
/* A runtime ends its streams a while before its process exits. */
#define LEAST_SPARE_S 2

/* Nothing is torn down inside a callback: the step looks at the whole state. */
static void request_step(void *context) {
    timer_start(((errand *)context)->step, 0);
}

void errand_finish(errand *task, int code) {
    task->code = code;
    task->has_begun = false;
    task->is_finished = true;
    timer_stop(task->beat);
    if (task->command)
        request_step(task);
    else
        uv_stop(&task->loop);
}

void errand_spare_command(errand *task, double seconds) {
    task->spared_until_ns = isfinite(seconds)
                                ? clock_steady_ns() + seconds_to_ns(fmax(seconds, LEAST_SPARE_S))
                                : INT64_MAX;
}

void errand_leave(errand *task, const char *left_behind) {
    if (task->command) {
        launch_end(task->command, 0);
        launch_remove_port(task->command);
    }
    say("left without waiting%s%s", left_behind ? "; " : "", left_behind ? left_behind : "");
    messages_close();
    _exit(task->is_finished && task->code != EXIT_NO_CAPTURE ? EXIT_FAILED : EXIT_NO_CAPTURE);
}

void errand_warn(void *context, const error *warning) {
    (void)context;
    say("warning: %s", warning->cause);
}

static void end_command(errand *task) {
    finder_release(task->search);
    if (!launch_is_running(task->command)) {
        uv_stop(&task->loop);
    } else if (clock_steady_ns() < task->spared_until_ns) {
        timer_start(task->step, BEAT_MS);
    } else {
        if (task->has_ended_command) {
            launch_kill_if_held(task->command);
            say_progress("waiting for the command to end");
        }
        task->has_ended_command = true;
        launch_end(task->command, 0);
        timer_start(task->step, LAUNCH_HELD_LOOK_MS);
    }
}

static void take_step(void *context) {
    errand *task = context;
    error failure;
    if (task->is_finished)
        end_command(task);
    else if (task->has_begun || launch_is_running(task->command))
        return;
    else if (launch_awaits_descendants(task->command, &failure))
        timer_start(task->step, LAUNCH_DESCENDANT_POLL_MS);
    else
        errand_finish(task, say_error(&failure));
}

static void on_beat(void *context) {
    errand *task = context;
    timer_start(task->beat, BEAT_MS);
    task->on_beat(task);
}

static void on_found(void *context, target *found) {
    errand *task = context;
    if (task->is_finished)
        return;
    task->has_begun = true;
    /* Else a runtime that waits on our port would never start. */
    if (task->chosen->watch.target.kind == TARGET_PORT_LISTEN && !task->resumes_runtime)
        ipc_resume_runtime(found->channel);
    if (task->on_beat)
        timer_start(task->beat, BEAT_MS);
    task->begin(task, found);
}

static void on_waiting(void *context) {
    const target_spec *spec = &((errand *)context)->chosen->watch.target;
    say("waiting for %s%s", target_waiting_phrase(spec), spec->text);
}

static void on_failed(void *context, const error *failure) {
    errand_finish(context, say_error(failure));
}

static void on_stop(void *context, int signal, bool insists) {
    (void)signal;
    errand *task = context;
    if (task->has_begun) {
        task->on_stop(task, insists);
    } else if (!task->is_finished) {
        say("stopped before %s was taken", task->purpose);
        errand_finish(task, EXIT_NO_CAPTURE);
    } else if (task->command && insists && task->has_ended_command) {
        /* What was taken is still to be written, so we do not exit here. */
        say("left without waiting; the command still runs");
        task->code = task->code ? task->code : EXIT_FAILED;
        uv_stop(&task->loop);
    } else if (task->command) {
        task->spared_until_ns = 0;
        request_step(task);
    }
}

static void on_suspend(void *context) {
    errand *task = context;
    if (task->has_begun && task->on_suspend)
        task->on_suspend(task);
}

static bool start(errand *task, error *err) {
    target_spec spec = task->chosen->watch.target;
    if (spec.kind == TARGET_COMMAND) {
        task->command =
            launch_new(&(launch_config){.command = spec.command, .is_sheltered = true}, err);
        if (!task->command)
            return false;
        spec.text = launch_port(task->command);
    }
    task->search = finder_new(&task->loop, &spec, true,
                              (finder_callbacks){task, on_found, on_waiting, on_failed}, err);
    if (!task->search)
        return false;
    if (task->command) {
        if (!launch_start(task->command, &task->loop, NULL, request_step, task, err))
            return false;
        finder_set_command(task->search, launch_pid(task->command));
    }
    finder_search(task->search);
    return true;
}

int errand_run(errand *task) {
    error failure;
    signal_state before = signals_save();
    loop_init(&task->loop);
    task->beat = timer_new(&task->loop, on_beat, task);
    task->step = timer_new(&task->loop, take_step, task);
    signals *listening = signals_start(
        &task->loop,
        (signal_handlers){.context = task, .on_stop = on_stop, .on_suspend = on_suspend});
    if (start(task, &failure))
        uv_run(&task->loop, UV_RUN_DEFAULT);
    else
        task->code = say_error(&failure);
    if (task->command && !task->code)
        task->code = launch_exit_code(task->command);
    finder_free(task->search);
    launch_free(task->command);
    timer_free(task->beat);
    timer_free(task->step);
    signals_end_with_loop(listening, &task->loop);
    if (task->gives_signals_back)
        signals_restore(&before);
    return task->code;
}
