#include "capture/dump_refusal.h"

#include <criterion/criterion.h>

#define ENDED(thread) "[createdump] ptrace(ATTACH, " #thread ") FAILED No such process (3) "
#define DENIED(thread)                                                                             \
    "[createdump] ptrace(ATTACH, " #thread ") FAILED Operation not permitted (1) "
#define DISK_FULL "[createdump] Error writing data to dump file: No space left on device (28)"

static bool may_pass(unsigned major, const char *cause, double pause_ms) {
    return dump_refusal_may_pass(&(target){.runtime = {.pid = 40, .major = major}}, cause,
                                 pause_ms);
}

Test(dump_refusal, may_pass_if_a_thread_ended) {
    cr_assert(may_pass(8, ENDED(51), 2000));
    cr_assert(may_pass(8, DENIED(51), 5));
    cr_assert(may_pass(7, "GetStatus fopen(/proc/51/status) FAILED No such file or directory", 5));
}

Test(dump_refusal, stands_if_the_main_thread_cannot_be_traced) {
    cr_assert_not(may_pass(8, DENIED(40), 5));
    cr_assert_not(may_pass(10, DENIED(40), 5));
    target unanswered = {.runtime.major = 8, .process.inner_pid = 40};
    cr_assert_not(dump_refusal_may_pass(&unanswered, DENIED(40), 5));
}

Test(dump_refusal, stands_for_any_other_reason) {
    cr_assert_not(may_pass(8, DISK_FULL, 5));
}

Test(dump_refusal, is_not_blamed_on_a_thread_that_was_skipped) {
    cr_assert_not(may_pass(9, ENDED(51) ENDED(52) DISK_FULL, 5));
    cr_assert(may_pass(9, ENDED(51) DENIED(52), 5));
}

Test(dump_refusal, without_a_reason_may_pass_only_if_it_came_at_once) {
    cr_assert(may_pass(6, "error 0x80004005", 20));
    cr_assert_not(may_pass(6, "error 0x80004005", 3000));
}
