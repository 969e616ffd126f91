/* A stand-in runtime that misbehaves at each step of a trace session. */
#include "base/file.h"
#include "ipc/session.h"
#include "ipc/unix_socket.h"
#include "support/expect.h"
#include "support/folder.h"
#include "support/trace_builder.h"

#include <fcntl.h>
#include <unistd.h>

TestSuite(session_faults, .init = folder_enter, .fini = folder_leave);

typedef struct {
    uv_loop_t loop;
    int listening, connection;
    trace_session *session;
    buffer answer;
    bool hangs_up;
    size_t events;
    error failure;
} rig;

static void on_connection(void *context) {
    rig *test = context;
    char request[512];
    test->connection = accept(test->listening, NULL, NULL);
    if (read(test->connection, request, sizeof request) > 0)
        send(test->connection, test->answer.data, test->answer.size, MSG_NOSIGNAL);
    if (test->hangs_up)
        file_close(&test->connection);
}

static void ignore(void *context) {
    (void)context;
}

static void on_event(void *context, const nettrace_event *event) {
    (void)event;
    ((rig *)context)->events++;
}

static void on_batch(void *context, bool whole) {
    (void)context, (void)whole;
}

static void on_close(void *context, const error *failure) {
    rig *test = context;
    session_free(test->session);
    if (failure)
        test->failure = *failure;
    uv_stop(&test->loop);
}

static void run(rig *test, pid_t expected_peer) {
    static const session_callbacks callbacks = {ignore, on_event, on_batch, on_close, NULL, false};
    loop_init(&test->loop);
    test->connection = -1;
    test->listening = unix_socket_listen("runtime");
    fd_watch *server = fd_watch_new(&test->loop, test->listening, on_connection, test);
    ipc_channel *channel =
        ipc_channel_to_socket(&test->loop, open("runtime", O_PATH | O_CLOEXEC), expected_peer);
    trace_config config = {
        &(trace_provider){"System.Runtime", 0, 4, NULL}, 1, 1, false, false, false};
    test->session = session_start(channel, 8, &config, &callbacks, test);
    uv_run(&test->loop, UV_RUN_DEFAULT);
    ipc_channel_free(channel);
    fd_watch_free(server);
    uv_run(&test->loop, UV_RUN_DEFAULT);
    cr_expect_eq(uv_loop_close(&test->loop), 0, "a handle is still open");
    buffer_free(&test->answer);
}

static void accept_session(buffer *answer) {
    buffer_add(answer, "DOTNET_IPC_V1\0\x1c\0\xff\0\0\0", IPC_HEADER_SIZE);
    buffer_add_u64(answer, 1);
}

Test(session_faults, a_runtime_that_never_answers_is_timed_out, .timeout = 60) {
    rig test = {0};
    run(&test, getpid());
    expect_part(test.failure.cause, "no answer");
    cr_expect_eq(test.failure.code, ERROR_UNREACHABLE);
}

Test(session_faults, hanging_up_inside_the_reply, .timeout = 60) {
    rig test = {.hangs_up = true};
    accept_session(&test.answer);
    buffer_truncate(&test.answer, 23);
    run(&test, getpid());
    expect_part(test.failure.cause, "hung up");
}

Test(session_faults, another_protocol, .timeout = 60) {
    rig test = {0};
    buffer_add_text(&test.answer, "HTTP/1.1 400 Bad Request\r\n\r\n");
    run(&test, getpid());
    expect_part(test.failure.cause, "not in the diagnostics protocol");
}

Test(session_faults, another_process_on_the_socket_is_sent_nothing, .timeout = 60) {
    rig test = {0};
    accept_session(&test.answer);
    run(&test, getppid());
    expect_part(test.failure.cause, "another process");
}

Test(session_faults, events_before_damage_are_delivered, .timeout = 60) {
    rig test = {0};
    buffer trace = {0};
    trace_begin(&trace);
    trace_define(&trace, 1, "Shop", 1, "Order", NULL);
    trace_add_event(&trace, 1, 1, 5, (span){0});
    accept_session(&test.answer);
    buffer_add(&test.answer, trace.data, trace.size);
    buffer_add_text(&test.answer, "garbage");
    buffer_free(&trace);
    run(&test, getpid());
    cr_expect_eq(test.events, 1);
    expect_part(test.failure.cause, "damaged");
}

static void stop_loop(void *loop) {
    uv_stop(loop);
}

Test(session_faults, a_start_that_is_given_up_is_hung_up_on_at_once, .timeout = 60) {
    uv_loop_t loop;
    loop_init(&loop);
    int listening = unix_socket_listen("runtime");
    fd_watch *server = fd_watch_new(&loop, listening, stop_loop, &loop);
    ipc_channel *channel = ipc_channel_to_socket(&loop, open("runtime", O_PATH | O_CLOEXEC), 0);
    trace_config config = {
        &(trace_provider){"System.Runtime", 0, 4, NULL}, 1, 1, false, false, false};
    trace_session *session = session_start(channel, 8, &config, &(session_callbacks){0}, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    session_free(session);
    cr_expect_lt(send(accept(listening, NULL, NULL), "x", 1, MSG_NOSIGNAL), 0);
    ipc_channel_free(channel);
    fd_watch_free(server);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
}
