#include "base/format.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/errand.h"
#include "cli/messages.h"

#include <unistd.h>

static void on_done(void *context, const dump_result *result) {
    errand *task = context;
    buffer *path = task->context;
    buffer_truncate(path, 0);
    if (result->failure) {
        errand_finish(task, say_error(result->failure));
        return;
    }
    say("wrote %s; the target paused for %.0f ms", format_size(result->bytes).text,
        result->pause_ms);
    buffer_printf(path, "%s\n", result->path);
    errand_finish(task, 0);
}

static bool names_a_folder(const char *path) {
    struct stat status;
    return text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static void choose_path(buffer *path, const options *chosen, const target *found) {
    const char *output = chosen->output ? chosen->output : ".";
    if (!names_a_folder(output)) {
        buffer_add_text(path, output);
        return;
    }
    int64_t now_ms = clock_now().unix_ms;
    for (int number = 1; number == 1 || access(path->data, F_OK) == 0; number++)
        destination_name_capture(path, output, found->who.name, found->process.pid, now_ms,
                                 format_exact(number).text, ".dmp");
}

static void begin(errand *task, target *found) {
    buffer *path = task->context;
    choose_path(path, task->chosen, found);
    dump_take(found, path->data, &task->chosen->watch.captures.dump,
              (dump_callbacks){task, errand_warn, on_done});
}

static void on_stop(errand *task, bool insists) {
    if (insists)
        errand_leave(task, "the dump stays in a hidden " STAGING_PREFIX "* folder");
    say("waiting for the dump, which cannot be cancelled; a second signal leaves at once");
}

int command_dump(options *chosen) {
    if (chosen->output && strcmp(chosen->output, "-") == 0) {
        say("a dump cannot go to stdout: the target writes it as a file");
        return EXIT_USAGE;
    }
    buffer path = {0};
    errand task = {.chosen = chosen,
                   .purpose = "a dump",
                   .context = &path,
                   .begin = begin,
                   .on_stop = on_stop};
    int code = errand_run(&task) ? task.code : print_result(&path);
    buffer_free(&path);
    return code;
}
