#include "target/launch.h"

#include "base/file.h"
#include "base/memory.h"
#include "proc/runtime_files.h"
#include "target/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_TEMP_FOLDER = 70, /* leaves room for our names in a socket's 107 bytes */
    MAX_SETTINGS = 8,
};

static bool make_port_folder(launch *command, error *err) {
    const char *const folders[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        /* The runtime splits its setting at commas and semicolons. */
        if (!folders[i] || folders[i][0] != '/' || strlen(folders[i]) > MAX_TEMP_FOLDER ||
            strpbrk(folders[i], ",;"))
            continue;
        int parent = open(folders[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
        bool made = parent >= 0 && staging_dir_create(&command->port_folder, parent);
        file_close(&parent);
        if (made) {
            buffer_printf(&command->port, "%s/%s/port", folders[i], command->port_folder.name);
            return true;
        }
    }
    return fail(err, ERROR_IO, "cannot write a socket for the command in /tmp") ||
           with_remedy(err, "set TMPDIR to a writable folder with a short path");
}

static bool make_crash_folder(launch *command, error *err) {
    const char *folder = command->config.crash_folder;
    char *absolute = realpath(folder, NULL);
    int parent = absolute ? open(absolute, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    bool made = (parent >= 0 && staging_dir_create(&command->crashes, parent)) ||
                fail(err, ERROR_IO, "cannot write to %s: %s", folder, strerror(errno));
    if (made && strchr(absolute, '%'))
        made = fail(err, ERROR_USAGE, "the runtime cannot write crash dumps to a path with a %%");
    if (made)
        buffer_printf(&command->crash_pattern, "%s/%s/%%d", absolute, command->crashes.name);
    file_close(&parent);
    free(absolute);
    return made;
}

launch *launch_new(const launch_config *config, error *err) {
    launch *command = must_alloc(sizeof *command);
    command->config = *config;
    command->port_folder = command->crashes = NO_STAGING_DIR;
    if (make_port_folder(command, err) &&
        (!config->crash_folder || make_crash_folder(command, err)))
        return command;
    launch_free(command);
    return NULL;
}

void launch_free(launch *command) {
    if (!command)
        return;
    if (command->running)
        child_abandon(command->running);
    staging_dir_remove(&command->port_folder);
    staging_dir_remove(&command->crashes);
    buffer_free(&command->port);
    buffer_free(&command->crash_pattern);
    free(command);
}

static void on_command_exit(void *context, int code, int signal) {
    launch *command = context;
    command->running = NULL;
    command->ending = ending_of_wait(code, signal);
    command->on_exit(command->context);
}

static size_t write_settings(const launch *command, buffer settings[MAX_SETTINGS]) {
    const char *other_ports = getenv("DOTNET_DiagnosticPorts");
    size_t count = 0;
    buffer_printf(&settings[count++], "DOTNET_DiagnosticPorts=%s%s%s", command->port.data,
                  other_ports && *other_ports ? ";" : "", other_ports ? other_ports : "");
    /* The first prefix is read from .NET 6 on, and wins there. */
    const char *const prefixes[] = {"DOTNET_", "COMPlus_"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes) && command->config.crash_folder; i++) {
        buffer_printf(&settings[count++], "%sDbgEnableMiniDump=1", prefixes[i]);
        buffer_printf(&settings[count++], "%sDbgMiniDumpType=%d", prefixes[i],
                      (int)command->config.crash_type);
        buffer_printf(&settings[count++], "%sDbgMiniDumpName=%s", prefixes[i],
                      command->crash_pattern.data);
    }
    return count;
}

bool launch_start(launch *command, uv_loop_t *loop, const stream *out, callback on_exit,
                  void *context, error *err) {
    /* A command that changes its user must still reach the port, or it would wait for ever. */
    fchmod(command->port_folder.folder, 0711);
    fchmodat(command->port_folder.folder, "port", 0666, 0);
    buffer settings[MAX_SETTINGS] = {0};
    char *texts[MAX_SETTINGS] = {0};
    size_t count = write_settings(command, settings);
    for (size_t i = 0; i < count; i++)
        texts[i] = settings[i].data;
    command->on_exit = on_exit;
    command->context = context;
    child_config config = {.arguments = command->config.command,
                           .settings = texts,
                           .is_sheltered = command->config.is_sheltered,
                           .reads_stdin = !command->config.keeps_output,
                           .lines = command->config.keeps_output ? out : NULL,
                           .on_exit = on_command_exit,
                           .context = command};
    command->running = child_spawn(loop, &config, err);
    for (size_t i = 0; i < count; i++)
        buffer_free(&settings[i]);
    command->pid = command->running ? child_pid(command->running) : 0;
    return command->running != NULL;
}

/* Before .NET 10, a runtime that is held before Main does not act on SIGTERM. It has run none of
 * the app's code, so killing it loses nothing. */
void launch_kill_if_held(launch *command) {
    process found;
    runtime_files files;
    pid_t held_before = command->held;
    command->held = 0;
    if (!lookup_descendant(command->pid, &found))
        return;
    runtime_files_read(&found, &files);
    if (files.folder[0] && !files.has_core_library)
        command->held = found.pid;
    if (command->held && command->held == held_before)
        command->killed = kill(found.pid, SIGKILL) == 0;
    process_close(&found);
}

void launch_end(launch *command, int interrupted_by) {
    command->interrupted_by = interrupted_by;
    if (!command->running || command->told_to_end)
        return;
    command->told_to_end = true;
    child_send_signal(command->running, SIGTERM);
    child_send_signal(command->running, SIGCONT);
}

int launch_exit_code(const launch *command) {
    int code = command->ending.signal ? 128 + command->ending.signal : command->ending.code;
    bool our_doing = (command->killed && code == 128 + SIGKILL) ||
                     (command->told_to_end && code == 128 + SIGTERM) ||
                     (command->interrupted_by && code == 128 + command->interrupted_by);
    return our_doing ? 0 : code;
}
