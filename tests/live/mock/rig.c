#include "mock/rig.h"

#include "base/file.h"
#include "ipc/unix_socket.h"
#include "ipc/wire/message.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char *socket_of(const app *real) {
    const char *path = first_file(scratch_path(format("tmp/dotnet-diagnostic-%s-*", real->pid)));
    CHECK(path);
    return path;
}

/* The runtime writes its perf map there, and clrwatch reads the folder off the mock. */
static const char *map_setting(void) {
    return format("DOTNET_PerfMapJitDumpPath=%s", scratch_path("tmp"));
}

static const char *new_socket_path(void) {
    static int count;
    return scratch_path(format("tmp/mock-%d", count++));
}

static rig start_mock(const char *path, const char *other_path, const char *fault) {
    const char **argv = concat_words(WORDS(MOCK_BINARY, path, other_path), NULL);
    for (char *rest = format("%s", fault); rest;)
        argv = concat_words(argv, WORDS(strsep(&rest, " ")));
    child *mock = child_start(argv, (child_options){.environment = WORDS(map_setting())});
    WAIT_FOR(mock, contains(child_stdout(mock), "ready"));
    return (rig){.mock = mock, .pid = format("%d", mock->pid)};
}

rig rig_start(const app *real, const char *fault) {
    const char *path = new_socket_path();
    rig both = start_mock(path, socket_of(real), fault);
    both.port = format("%s,connect", path);
    both.real = *real;
    CHECK(symlink(format("perf-%s.map", real->pid),
                  scratch_path(format("tmp/perf-%s.map", both.pid))) == 0);
    return both;
}

app start_real_runtime(int runtime) {
    return app_start(
        (app_options){.name = "Hoard", .runtime = runtime, .environment = WORDS(map_setting())});
}

rig rig_start_port(const char *fault) {
    const char *port = new_socket_path();
    rig both = start_mock(format("%s-inner", port), port, format("%s reversed", fault));
    both.port = port;
    return both;
}

void rig_start_behind_port(rig *both, bool suspends) {
    const char *setting =
        format("DOTNET_DiagnosticPorts=%s-inner%s", both->port, suspends ? "" : ",nosuspend");
    both->real = app_start((app_options){.name = "Hoard", .environment = WORDS(setting)});
}

size_t await_fault(const rig *both) {
    WAIT_FOR(both->mock, contains(whole_lines(child_stdout(both->mock)), "fault "));
    return strtoul(strstr(child_stdout(both->mock), "fault ") + strlen("fault "), NULL, 10);
}

void check_unharmed(const app *real) {
    int file = open(socket_of(real), O_PATH | O_CLOEXEC);
    int connection = unix_socket_connect(file);
    buffer request = {0};
    message_encode_bare(&request, IPC_PROCESS_INFO);
    bool was_sent = file_write_all(connection, request.data, request.size) == request.size;
    buffer_free(&request);
    CHECK(was_sent);
    char reply[4096] = {0};
    WAIT_FOR(real->process, read(connection, reply, sizeof reply - 1) > 0);
    CHECK(equal(reply, "DOTNET_IPC_V1"));
    close(connection);
    close(file);
    app_exit(real);
}
