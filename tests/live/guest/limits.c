/* Which of a cgroup's limits count, how long a leak has until one, and how it then ends. */
#include <math.h>

#include "guest/guest.h"

enum {
    LIMIT = 400 * MEBIBYTE
};

#define MEMORY "clrwatch", "memory (%)"
#define HEAP_LIMIT "clrwatch", "heap.limit (B)"

// Native memory takes half of the limit in `file`. Returns the samples of heap.limit.
static samples check_half_full(int runtime, const char *file) {
    guest_begin_case(format("%s on .NET %d", file, runtime));
    GUEST("echo %d >%s && start_app %d && ask hold native 200", LIMIT, file, runtime);
    GUEST("start_tool collect -p $target --counters clrwatch -o -");
    GUEST("await $tool grep -qF ',heap (B),' tool.out");
    double share = 100 * GUEST_NUMBER("cat $pod/memory.current") / LIMIT;
    write_file("vitals.csv", GUEST("kill $tool && finish_tool && cat tool.out"));

    samples memory = samples_in("vitals.csv", MEMORY);
    CHECK_MSG(share > 50 && memory.count > 0 && fabs(memory.last - share) < 3,
              "memory is %g%%, not %g%%", memory.last, share);
    return samples_in("vitals.csv", HEAP_LIMIT);
}

GUEST_TEST(full_guest_limits, an_ancestors_limit_and_memory_high_count) {
    CHECK(check_half_full(10, "$pod/memory.max").last == 0.75 * LIMIT);
    CHECK(check_half_full(8, "$pod/memory.max").count == 0);
    CHECK(check_half_full(8, "$leaf/memory.max").last == 0.75 * LIMIT);
    CHECK(check_half_full(10, "$leaf/memory.high").count == 0);
}

static const char *cause_of_end(const char *ending) {
    GUEST("start_app 10");
    GUEST("start_tool watch -p $target --dump-when 'threads > 1000' --format jsonl");
    GUEST("await $tool grep -q '\"armed\"' tool.out");
    GUEST("%s; await_end $target", ending);
    CHECK(guest_try("wait $target").status == 128 + SIGKILL);
    json_t *events = json_parse_lines(GUEST("finish_tool && cat tool.out"));
    json_t *exits = json_where(events, "event", "exited");
    CHECK(json_array_size(exits) == 1);
    return text_member(json_array_get(exits, 0), "cause");
}

GUEST_TEST(full_guest_limits, an_oom_kill_is_named_and_a_later_sigkill_is_not_taken_for_one) {
    guest_begin_case("the app's own limit");
    GUEST("echo 100M >$leaf/memory.max");
    CHECK(equal(cause_of_end("ask leak native 50"), "oom-kill"));
    CHECK(!equal(cause_of_end("kill -KILL $target"), "oom-kill"));

    guest_begin_case("an ancestor's limit");
    GUEST("echo 100M >$pod/memory.max");
    CHECK(equal(cause_of_end("ask leak native 50"), "oom-kill"));
}

GUEST_TEST(full_guest_limits, time_left_under_the_gcs_default_limit_is_right_within_a_quarter) {
    guest_begin_case("a managed leak");
    GUEST("echo %d >$leaf/memory.max && start_app 10 && ask leak large 8", LIMIT);
    GUEST("start_tool report -p $target --duration 20 --format json");
    double lasted = GUEST_NUMBER("finish_tool && from=$(now) && await_end $target && "
                                 "echo $(($(now) - from))");
    GUEST("grep -qi 'out *of *memory' app.out");

    const char *text = GUEST("cat tool.out");
    json_t *verdict = json_parse(text);
    CHECK_MSG(equal(text_member(verdict, "verdict"), "managed-leak"), "%s", text);
    double left =
        number_member(json_array_get(json_object_get(verdict, "findings"), 0), "seconds_left");
    CHECK_MSG(fabs(left - lasted) <= lasted / 4, "it lasted %g s\n%s", lasted, text);
}
