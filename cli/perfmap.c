#include "base/file.h"
#include "cli/commands.h"
#include "cli/errand.h"
#include "cli/messages.h"
#include "ipc/commands.h"

#include <stdlib.h>
#include <unistd.h>

#define FIRST_MAJOR_WITH_COMMAND 8

typedef struct {
    const target *found;
    buffer path;
} perfmap_command;

static bool is_same_file(const char *one, const char *other) {
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 &&
           file_status_is_same(&first, &second);
}

/* As we see it, if we can see the process at all. The runtime says yes also when it could not
 * create the file. */
static bool locate_map(buffer *path, const target *found, error *err) {
    const process *owner = &found->process;
    if (!found->visible) {
        say("the process is out of our sight, so this is the usual path as it sees it");
        buffer_printf(path, "/tmp/perf-%u.map\n", found->runtime.pid);
        return true;
    }
    char *folder = process_getenv(owner, "DOTNET_PerfMapJitDumpPath");
    if (!folder)
        folder = process_getenv(owner, "COMPlus_PerfMapJitDumpPath");
    buffer inside = {0};
    buffer_printf(&inside, "%s/perf-%d.map", folder ? folder : "/tmp", owner->inner_pid);
    free(folder);
    buffer_printf(path, "/proc/%d/%s%s", owner->pid, inside.data[0] == '/' ? "root" : "cwd/",
                  inside.data);
    bool exists = access(path->data, F_OK) == 0 ||
                  fail(err, ERROR_IO, "the runtime agreed, but there is no %s", path->data) ||
                  with_remedy(err, "the process must be able to write to that folder");
    if (is_same_file(path->data, inside.data)) {
        buffer_truncate(path, 0);
        buffer_add_text(path, inside.data);
    }
    buffer_add_char(path, '\n');
    buffer_free(&inside);
    return exists;
}

static void on_answer(void *context, ipc_answer *answer) {
    errand *task = context;
    perfmap_command *self = task->context;
    bool turns_off = task->chosen->turns_off;
    error failure;
    bool is_done = ipc_read_perf_map_answer(answer, &failure) &&
                   (turns_off || locate_map(&self->path, self->found, &failure));
    if (is_done && turns_off)
        say("%s (pid %d) adds no more to its perf map, which stays", self->found->who.name,
            self->found->process.pid);
    errand_finish(task, is_done ? 0 : say_error(&failure));
}

static bool check_runtime(const target *found, error *err) {
    if (found->runtime.major < FIRST_MAJOR_WITH_COMMAND)
        return fail(err, ERROR_UNSUPPORTED,
                    "a runtime before .NET 8 cannot change its perf map while it runs") ||
               with_remedy(err, "start the process with DOTNET_PerfMapEnabled=3, or on .NET 5 and "
                                "before with COMPlus_PerfMapEnabled=1");
    /* The command walks the runtime's code heaps, which it has not made yet. */
    return found->runtime.has_started ||
           fail(err, ERROR_UNSUPPORTED, "the runtime is still starting") ||
           with_remedy(err, "try again, or start the process with DOTNET_PerfMapEnabled=3");
}

static void begin(errand *task, target *found) {
    perfmap_command *self = task->context;
    error failure;
    self->found = found;
    if (check_runtime(found, &failure))
        ipc_ask_for_perf_map(found->channel, !task->chosen->turns_off, on_answer, task);
    else
        errand_finish(task, say_error(&failure));
}

static void on_stop(errand *task, bool insists) {
    if (insists)
        errand_leave(task, NULL);
    say("waiting for the runtime's answer; a second signal leaves at once");
}

int command_perfmap(options *chosen) {
    perfmap_command self = {0};
    errand task = {.chosen = chosen,
                   .purpose = "a perf map",
                   .context = &self,
                   .begin = begin,
                   .on_stop = on_stop};
    int code = errand_run(&task) ? task.code : print_result(&self.path);
    buffer_free(&self.path);
    return code;
}
