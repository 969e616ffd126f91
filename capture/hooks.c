#include "capture/hooks.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "target/child.h"
#include "target/notice.h"

#include <stdlib.h>
#include <utlist.h>

#define KILL_AFTER_MS 1000

struct hook {
    hook_runner *owner;
    child *shell;
    timer *deadline;
    bool told_to_end;
    hook *next;
};

static void tell_to_end(hook *running, const char *why) {
    running->told_to_end = true;
    child_send_signal(running->shell, SIGTERM);
    timer_start(running->deadline, KILL_AFTER_MS);
    notice(running->owner->out, EVENT_WARNING, "ending the --exec command: %s", why);
}

static void on_deadline(void *context) {
    hook *running = context;
    if (running->told_to_end)
        child_send_signal(running->shell, SIGKILL);
    else
        tell_to_end(running, "its time is up");
}

static void on_hook_exit(void *context, int code, int signal) {
    hook *ended = context;
    hook_runner *hooks = ended->owner;
    if (ended->told_to_end)
        child_send_signal(ended->shell, SIGKILL); /* what the shell left in its group */
    else if (code || signal)
        notice(hooks->out, EVENT_WARNING, "the --exec command failed with %s %d",
               signal ? "signal" : "exit code", signal ? signal : code);
    LL_DELETE(hooks->running, ended);
    timer_free(ended->deadline);
    free(ended);
    hooks->on_change(hooks->context);
}

void hooks_run(hook_runner *hooks, const char *path, int pid, const char *rule) {
    if (!hooks->config.command)
        return;
    buffer texts[4] = {0};
    buffer_printf(&texts[0], "CLRWATCH_PATH=%s", path);
    buffer_printf(&texts[1], "CLRWATCH_PID=%d", pid);
    buffer_printf(&texts[2], "CLRWATCH_RULE=%s", rule);
    buffer_printf(&texts[3], "%s", hooks->config.command);
    char shell[] = "/bin/sh";
    char option[] = "-c";
    hook *started = must_alloc(sizeof *started);
    child_config config = {.arguments = (char *[]){shell, option, texts[3].data, NULL},
                           .settings =
                               (char *[]){texts[0].data, texts[1].data, texts[2].data, NULL},
                           .own_group = true,
                           .lines = hooks->config.keeps_output ? hooks->out : NULL,
                           .on_exit = on_hook_exit,
                           .context = started};
    error failure;
    started->shell = child_spawn(hooks->loop, &config, &failure);
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        buffer_free(&texts[i]);
    if (!started->shell) {
        free(started);
        notice(hooks->out, EVENT_WARNING, "--exec: %s", failure.cause);
        return;
    }
    started->owner = hooks;
    started->deadline = timer_new(hooks->loop, on_deadline, started);
    timer_start(started->deadline, ns_to_delay_ms(seconds_to_ns(hooks->config.timeout_s)));
    LL_PREPEND(hooks->running, started);
}

void hooks_end_all(hook_runner *hooks) {
    for (hook *running = hooks->running; running; running = running->next)
        if (!running->told_to_end)
            tell_to_end(running, "we were told to stop");
}
