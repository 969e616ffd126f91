#include "base/format.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "ipc/commands.h"
#include "watcher/finder.h"

#include <unistd.h>

typedef struct {
    uv_loop_t loop;
    const options *chosen;
    buffer path;
    bool dumping;
    int code;
} dump_command;

static void finish(dump_command *self, int code) {
    self->code = code;
    self->dumping = false;
    uv_stop(&self->loop);
}

static void on_warning(void *context, const error *warning) {
    (void)context;
    say("warning: %s", warning->cause);
}

static void on_done(void *context, const dump_result *result) {
    dump_command *self = context;
    buffer_truncate(&self->path, 0);
    if (result->failure) {
        finish(self, say_error(result->failure));
        return;
    }
    say("wrote %s; the target paused for %.0f ms", format_size(result->bytes).text,
        result->pause_ms);
    buffer_printf(&self->path, "%s\n", result->path);
    finish(self, 0);
}

static bool names_a_folder(const char *path) {
    struct stat status;
    return text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static void choose_path(dump_command *self, const target *found) {
    const char *output = self->chosen->output ? self->chosen->output : ".";
    if (!names_a_folder(output)) {
        buffer_add_text(&self->path, output);
        return;
    }
    int64_t now_ms = clock_now().unix_ms;
    for (int number = 1; number == 1 || access(self->path.data, F_OK) == 0; number++)
        destination_name_dump(&self->path, output, found->who.name, found->process.pid, now_ms,
                              format_exact(number).text);
}

static void on_found(void *context, target *found) {
    dump_command *self = context;
    choose_path(self, found);
    self->dumping = true;
    /* Else a runtime that waits on our port would never start. */
    if (self->chosen->watch.target.kind == TARGET_PORT_LISTEN)
        ipc_resume_runtime(found->channel);
    dump_take(found, self->path.data, &self->chosen->watch.captures.dump,
              (dump_callbacks){self, on_warning, on_done});
}

static void on_waiting(void *context) {
    say("waiting for %s", ((dump_command *)context)->chosen->watch.target.text);
}

static void on_failed(void *context, const error *failure) {
    finish(context, say_error(failure));
}

static void on_stop(void *context, int signal, bool insists) {
    (void)signal;
    dump_command *self = context;
    if (!self->dumping) {
        say("stopped before a dump was taken");
        finish(self, ERROR_CAPTURE);
    } else if (insists) {
        say("left without waiting; the dump stays in a hidden " STAGE_PREFIX "* folder");
        messages_close();
        _exit(ERROR_CAPTURE);
    } else {
        say("waiting for the dump, which cannot be cancelled; a second signal leaves at once");
    }
}

int command_dump(options *chosen) {
    if (chosen->output && strcmp(chosen->output, "-") == 0) {
        say("a dump cannot go to stdout: the target writes it as a file");
        return ERROR_USAGE;
    }
    dump_command self = {.chosen = chosen};
    error failure;
    uv_loop_init(&self.loop);
    signals *listening =
        signals_start(&self.loop, (signal_handlers){.context = &self, .on_stop = on_stop});
    finder *search =
        finder_new(&self.loop, &chosen->watch.target, true,
                   (finder_callbacks){&self, on_found, on_waiting, on_failed}, &failure);
    if (search) {
        finder_search(search);
        uv_run(&self.loop, UV_RUN_DEFAULT);
    } else {
        self.code = say_error(&failure);
    }
    finder_free(search);
    signals_end_with_loop(listening, &self.loop);
    if (self.code == 0)
        self.code = print_result(&self.path);
    buffer_free(&self.path);
    return self.code;
}
