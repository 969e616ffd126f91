#include "support/slow_runtime.h"

#include "base/file.h"
#include "base/utf16.h"
#include "ipc/unix_socket.h"
#include "support/expect.h"

#include <fcntl.h>
#include <unistd.h>

#define STEP_MS 50

static void add_string(buffer *out, const char *text) {
    buffer_add_u32(out, (uint32_t)strlen(text) + 1);
    utf16_encode(out, text);
    buffer_add_u16(out, 0);
}

void slow_runtime_answer(const slow_runtime *self, ipc_command command) {
    buffer payload = {0};
    buffer reply = {0};
    buffer_add_u64(&payload, 1);
    if (command == IPC_PROCESS_INFO2) {
        buffer_add_repeated(&payload, 0, IPC_COOKIE_SIZE);
        const char *texts[] = {self->has_started ? "dotnet Shop.dll" : "dotnet", "Linux", "x64",
                               "Shop", "8.0.1"};
        for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
            add_string(&payload, texts[i]);
    }
    buffer_add(&reply, "DOTNET_IPC_V1", 14);
    buffer_add_u16(&reply, (uint16_t)(IPC_HEADER_SIZE + payload.size));
    buffer_add_u32(&reply, 0xff);
    buffer_add(&reply, payload.data, payload.size);
    send(slow_runtime_connection(self, command), reply.data, reply.size, MSG_NOSIGNAL);
    buffer_free(&payload);
    buffer_free(&reply);
}

static void on_connection(void *context) {
    slow_runtime *self = context;
    uint8_t request[4096];
    int connection = accept(self->listening, NULL, NULL);
    cr_assert(self->count < MOST_REQUESTS);
    cr_assert(read(connection, request, sizeof request) >= IPC_HEADER_SIZE);
    ipc_command command = (ipc_command)(request[16] << 8 | request[17]);
    self->connections[self->count] = connection;
    self->requests[self->count++] = command;
    if (command != self->ignored)
        slow_runtime_answer(self, command);
    if (command == IPC_PROCESS_INFO2)
        file_close(&self->connections[self->count - 1]);
}

void slow_runtime_start(slow_runtime *self, resumer who, bool resumes) {
    loop_init(&self->loop);
    self->listening = unix_socket_listen("runtime");
    self->server = fd_watch_new(&self->loop, self->listening, on_connection, self);
    self->watched = (target){
        .process = {.folder = -1, .uid = geteuid()},
        .loop = &self->loop,
        .channel = ipc_channel_to_socket(&self->loop, open("runtime", O_PATH | O_CLOEXEC), 0),
        .runtime = {.major = 8, .has_started = self->has_started}};
    target_open_gate(&self->watched, who, resumes);
}

void slow_runtime_end(slow_runtime *self) {
    target_close_gate(&self->watched);
    ipc_channel_free(self->watched.channel);
    fd_watch_free(self->server);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    cr_expect_eq(uv_loop_close(&self->loop), 0, "a handle is still open");
}

void pass_seconds(uv_loop_t *loop, double seconds) {
    for (int ms = 0; ms <= seconds * 1000; ms += STEP_MS) {
        for (int turns = 0; turns < 8 || loop->active_reqs.count; turns++)
            uv_run(loop, UV_RUN_NOWAIT);
        loop_skip_time(loop, STEP_MS);
    }
}

size_t slow_runtime_count(const slow_runtime *self, ipc_command command) {
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->requests[i] == command;
    return count;
}

int slow_runtime_connection(const slow_runtime *self, ipc_command command) {
    size_t place = self->count;
    while (place && self->requests[place - 1] != command)
        place--;
    cr_assert(place, "no request %04x has come", command);
    return self->connections[place - 1];
}
