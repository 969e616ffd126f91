#include "targets/commands.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char READY[] = "ready pid=";

const char *runtime_version(int major) {
    const char *root = dependency(format("runtimes/%d", major));
    const char *framework = first_file(format("%s/shared/Microsoft.NETCore.App/%d.*", root, major));
    if (!framework)
        skip(format("needs .NET %d: run scripts/setup", major));
    return strrchr(framework, '/') + 1;
}

static const char *const *command_from(const char *root, int major, const char *folder,
                                       const char *name) {
    return concat_words(WORDS(format("%s/dotnet", root), "--fx-version", runtime_version(major),
                              format("%s/%s.dll", folder, name)),
                        NULL);
}

const char *const *dotnet_command(int major, const char *name) {
    return command_from(dependency(format("runtimes/%d", major)), major,
                        dependency(format("apps/%s", name)), name);
}

const char *const *public_dotnet_command(int major, const char *name) {
    const char *root = copy_runtime(major);
    const char *folder = scratch_path(name);
    copy_tree(dependency(format("apps/%s", name)), folder);
    run_tool(WORDS("chmod", "-R", "a+rX", root, folder));
    return command_from(root, major, folder, name);
}

app command_start(const char *const *argv, child_options options) {
    pipe_ends commands = open_pipe();
    options.stdin_fd = commands.read_fd;
    if (!options.folder)
        options.folder = scratch_path("target");
    child *process = child_start(argv, options);
    close(commands.read_fd);
    return (app){
        .process = process, .pid = format("%d", process->pid), .command_fd = commands.write_fd};
}

app launch(const char *const *arguments, const char *const *command) {
    const char *const *ours = concat_words(WORDS(clrwatch_binary()), arguments);
    return command_start(concat_words(ours, concat_words(WORDS("--"), command)),
                         (child_options){.folder = scratch_path("work")});
}

void send_line(const app *target, const char *line) {
    const char *text = format("%s\n", line);
    CHECK(write(target->command_fd, text, strlen(text)) == (ssize_t)strlen(text));
}

static const char *find_ready(const child *process) {
    return strstr(
        format("%s%s", whole_lines(child_stdout(process)), whole_lines(child_stderr(process))),
        READY);
}

pid_t await_ready(const app *target) {
    WAIT_FOR(target->process, find_ready(target->process));
    return (pid_t)strtol(find_ready(target->process) + strlen(READY), NULL, 10);
}

pid_t only_child_of(pid_t parent) {
    const char *children = run_tool(WORDS("pgrep", "-P", format("%d", parent)));
    CHECK(count_of(children, "\n") == 1);
    return (pid_t)strtol(children, NULL, 10);
}
