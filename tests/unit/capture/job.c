/* The timeouts of captures, on a clock that is skipped forward. */
#include "capture/job.h"
#include "support/expect.h"
#include "support/folder.h"
#include "support/slow_runtime.h"

#include <glob.h>

TestSuite(capture_job, .init = folder_enter, .fini = folder_leave, .timeout = 60);

static slow_runtime runtime = {.has_started = true};
static capture_result result;
static bool is_done;

static void on_warning(void *context, const error *warning) {
    (void)context, (void)warning;
}

static void on_done(void *context, const capture_result *done) {
    (void)context;
    result = *done;
    is_done = true;
}

static capture_job *start(capture_kind kind, resumer who) {
    slow_runtime_start(&runtime, who, false);
    capture_request request = {
        .kind = kind,
        .options = {.dump_type = DUMP_MINI, .skip_room_checks = true, .most_bytes = 1e12},
        .output = OUTPUT_FILE,
        .path = "capture"};
    return capture_start(&runtime.watched, &request,
                         (capture_callbacks){NULL, on_warning, on_done, NULL, NULL});
}

static void expect_failure_after(double seconds, error_code code, const char *cause) {
    pass_seconds(&runtime.loop, seconds - 1.5);
    cr_expect_not(is_done, "too early: %s", result.failure.cause);
    pass_seconds(&runtime.loop, 3);
    cr_assert(is_done);
    cr_expect_eq(result.failure.code, code);
    expect_part(result.failure.cause, cause);
    glob_t left;
    cr_expect_eq(glob("{capture,.clrwatch-*}", GLOB_BRACE, NULL, &left), GLOB_NOMATCH);
    slow_runtime_end(&runtime);
}

Test(capture_job, a_trace_that_never_starts_is_given_up_after_a_minute) {
    runtime.ignored = IPC_COLLECT_TRACING2;
    start(CAPTURE_OF_TRACE, RESUMED_BY_NOBODY);
    expect_failure_after(60, ERROR_INCOMPLETE, "sent nothing for 60 s");
}

Test(capture_job, and_after_five_seconds_once_it_is_not_wanted) {
    runtime.ignored = IPC_COLLECT_TRACING2;
    cr_expect(capture_finish_early(start(CAPTURE_OF_TRACE, RESUMED_BY_NOBODY)));
    expect_failure_after(5, ERROR_INCOMPLETE, "sent nothing for 5 s");
}

static void check_not_started(capture_kind kind, const char *cause) {
    runtime.has_started = false;
    start(kind, RESUMED_BY_OTHER);
    expect_failure_after(5, ERROR_CANNOT_CAPTURE, cause);
    cr_expect_eq(slow_runtime_count(&runtime, IPC_COLLECT_TRACING2), 0);
}

Test(capture_job, a_suspended_runtime_is_not_asked_for_a_trace) {
    check_not_started(CAPTURE_OF_TRACE, "has not started, so there is nothing to trace");
}

Test(capture_job, a_suspended_runtime_is_not_asked_for_a_snapshot) {
    check_not_started(CAPTURE_OF_HEAP, "has not started, so it has no heap yet");
}

Test(capture_job, one_that_is_cancelled_during_its_checks_asks_nothing) {
    cr_expect(capture_cancel(start(CAPTURE_OF_HEAP, RESUMED_BY_NOBODY), NULL));
    pass_seconds(&runtime.loop, 1);
    cr_expect(is_done && result.status == CAPTURE_SKIPPED && runtime.count == 0);
    cr_expect_eq(result.failure.code, ERROR_INTERRUPTED);
    slow_runtime_end(&runtime);
}
