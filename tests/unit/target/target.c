/* Whatever its callers ask, the target's gate sends the runtime nothing that would harm it. */
#include "ipc/session.h"
#include "support/expect.h"
#include "support/folder.h"
#include "support/slow_runtime.h"
#include "support/trace_builder.h"

#include <poll.h>
#include <sys/socket.h>

TestSuite(target_gate, .init = folder_enter, .fini = folder_leave, .timeout = 60);

static slow_runtime runtime;
static trace_session *session;
static bool is_open, is_closed;
static int64_t event_ns;
static error failure;

static void on_open(void *context) {
    (void)context;
    is_open = true;
}

static void on_event(void *context, const nettrace_event *event) {
    (void)context;
    event_ns = event->time_ns;
}

static void on_close(void *context, const error *why) {
    (void)context;
    is_closed = true;
    failure = why ? *why : (error){0};
}

static void on_bytes(void *context, span bytes) {
    (void)context, (void)bytes;
}

static const session_callbacks for_counters = {on_open, on_event, NULL, on_close, NULL, false};
static const session_callbacks for_capture = {on_open, on_event, NULL, on_close, on_bytes, true};

static void open_session(const session_callbacks *callbacks) {
    trace_config config = {
        &(trace_provider){"System.Runtime", 0, 4, NULL}, 1, 1, false, false, false};
    session = session_start(runtime.watched.channel, 8, &config, callbacks, NULL);
}

static size_t after(double seconds, ipc_command command) {
    pass_seconds(&runtime.loop, seconds);
    return slow_runtime_count(&runtime, command);
}

static void end(void) {
    session_free(session);
    slow_runtime_end(&runtime);
}

Test(target_gate, no_session_opens_until_another_tool_has_resumed_the_runtime) {
    slow_runtime_start(&runtime, RESUMED_BY_OTHER, true);
    cr_expect_eq(after(1, IPC_PROCESS_INFO2), 0, "it is asked only while something waits");
    open_session(&for_counters);
    cr_expect(after(30, IPC_COLLECT_TRACING2) == 0 && !is_closed);
    runtime.has_started = true;
    cr_expect(after(1, IPC_COLLECT_TRACING2) == 1 && is_open);
    end();
}

Test(target_gate, a_session_that_waits_fails_when_the_runtime_no_longer_answers) {
    slow_runtime_start(&runtime, RESUMED_BY_CLIENT, false);
    runtime.ignored = IPC_PROCESS_INFO2;
    open_session(&for_counters);
    cr_expect(after(6, IPC_COLLECT_TRACING2) == 0 && is_closed && failure.code == ERROR_HUNG_UP);
    end();
}

Test(target_gate, a_session_is_neither_stopped_nor_hung_up_on_before_the_resume) {
    slow_runtime_start(&runtime, RESUMED_BY_CLIENT, true);
    open_session(&for_counters);
    cr_assert(after(1, IPC_COLLECT_TRACING2) == 1 && is_open);
    session_stop(session);
    cr_expect_eq(after(120, IPC_STOP_TRACING), 0);
    struct pollfd trace = {slow_runtime_connection(&runtime, IPC_COLLECT_TRACING2), POLLRDHUP, 0};
    cr_expect(poll(&trace, 1, 0) == 0 && !is_closed);

    runtime.ignored = IPC_RESUME_RUNTIME;
    target_resume(&runtime.watched);
    cr_expect_eq(after(2, IPC_STOP_TRACING), 0);
    slow_runtime_answer(&runtime, IPC_RESUME_RUNTIME);
    cr_expect_eq(after(0.5, IPC_STOP_TRACING), 1);
    end();
}

Test(target_gate, a_capture_waits_until_a_resumed_runtime_has_started) {
    slow_runtime_start(&runtime, RESUMED_BY_CLIENT, true);
    target_resume(&runtime.watched);
    open_session(&for_capture);
    cr_expect(after(3, IPC_COLLECT_TRACING2) == 0 && after(0, IPC_RESUME_RUNTIME) == 1);
    runtime.has_started = true;
    cr_expect_eq(after(1, IPC_COLLECT_TRACING2), 1);
    end();
}

Test(target_gate, counters_neither_start_nor_stop_during_a_heap_walk) {
    runtime.has_started = true;
    slow_runtime_start(&runtime, RESUMED_BY_NOBODY, true);
    target_set_walking(&runtime.watched, true);
    open_session(&for_counters);
    cr_expect_eq(after(30, IPC_COLLECT_TRACING2), 0);
    target_set_walking(&runtime.watched, false);
    cr_expect_eq(after(1, IPC_COLLECT_TRACING2), 1);
    target_set_walking(&runtime.watched, true);
    session_stop(session);
    cr_expect(after(30, IPC_STOP_TRACING) == 0 && !is_closed);
    target_set_walking(&runtime.watched, false);
    cr_expect_eq(after(0.5, IPC_STOP_TRACING), 1);
    end();
}

/* Returns how long after the request an event seems to be that came 1 s after it. */
static double delay_of_event(int64_t clock_offset_ns) {
    runtime = (slow_runtime){.has_started = true, .ignored = IPC_COLLECT_TRACING2};
    slow_runtime_start(&runtime, RESUMED_BY_NOBODY, true);
    int64_t asked_ns = clock_steady_ns();
    open_session(&for_capture);
    after(20, IPC_COLLECT_TRACING2);
    slow_runtime_answer(&runtime, IPC_COLLECT_TRACING2);
    buffer trace = {0};
    trace_begin_at(&trace, (uint64_t)(asked_ns + clock_offset_ns));
    trace_define(&trace, 1, "Shop", 1, "Order", NULL);
    trace_add_event(&trace, 1, 1, (uint64_t)(asked_ns + clock_offset_ns + NS_PER_S), (span){0});
    send(slow_runtime_connection(&runtime, IPC_COLLECT_TRACING2), trace.data, trace.size, 0);
    buffer_free(&trace);
    after(0.1, IPC_COLLECT_TRACING2);
    end();
    return ns_to_seconds(event_ns - asked_ns);
}

Test(target_gate, a_long_wait_for_the_answer_is_not_taken_for_another_clock) {
    cr_expect_eq(delay_of_event(0), 1);
}

Test(target_gate, the_clock_of_a_time_namespace_is_moved_to_ours) {
    double delay_s = delay_of_event(3600 * NS_PER_S);
    cr_expect(delay_s >= 1 && delay_s < 10, "%g", delay_s);
}
