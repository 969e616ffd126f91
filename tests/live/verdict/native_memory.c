/* heap --native, against planted memory and what glibc itself says. */
#include "support/live.h"

#include <math.h>

#define MB 1e6

static app start_planted(json_t **info) {
    app leaky = app_start((app_options){.name = "Leaky", .arguments = WORDS("plant-native")});
    WAIT_FOR(leaky.process, matches(child_stdout(leaky.process), "mallinfo [{].*[}]"));
    *info = json_parse_first(strchr(strstr(child_stdout(leaky.process), "mallinfo "), '{'));
    return leaky;
}

static json_t *result_of(child *run) {
    return json_parse(child_stdout(EXPECT_EXIT(run, DONE)));
}

static void check_near(const json_t *object, const char *key, double wanted, double slack) {
    double bytes = number_member(object, key);
    CHECK_MSG(fabs(bytes - wanted) <= slack, "%s is %.0f, not %.0f", key, bytes, wanted);
}

static void check_planted(const json_t *result, const json_t *info, double mapped) {
    const json_t *owners = json_object_get(result, "owners");
    CHECK(equal(text_member(result, "allocator"), "glibc"));
    // The runtime goes on to compile, and to answer us.
    for (const char *const *key = WORDS("size", "free", "mapped_size"); *key; key++)
        check_near(json_object_get(result, "malloc"), *key, number_member(info, *key), 2 * MB);
    check_near(owners, "malloc_kept", 46 * MB, 7 * MB);
    check_near(owners, "malloc_in_use", 78 * MB, 7 * MB);
    check_near(owners, "malloc_mapped", mapped, 5 * MB);
    CHECK(number_member(owners, "mappings") >= 20 * MB);
}

LIVE_TEST(native_memory, of_a_process_agrees_with_mallinfo_and_adds_up) {
    json_t *info;
    app leaky = start_planted(&info);
    json_t *result = result_of(CLRWATCH("heap", "-p", leaky.pid, "--native", "--format", "json"));
    // The block that was never touched costs nothing.
    check_planted(result, info, 42 * MB);
    const json_t *owners = json_object_get(result, "owners");
    check_near(json_array_get(json_object_get(result, "mappings"), 0), "bytes", 22 * MB, 3 * MB);
    check_near(owners, "shared", 10 * MB, MB);
    CHECK(contains(text_member(json_array_get(json_object_get(result, "shared"), 0), "name"),
                   "planted"));
    CHECK(number_member(owners, "code") > 0 && number_member(owners, "stacks") > 0);
    check_near(result, "bytes", app_resident_bytes(&leaky) - number_member(result, "gc_heap"),
               4 * MB);
    const char *text =
        child_stdout(EXPECT_EXIT(CLRWATCH("heap", "-p", leaky.pid, "--native"), DONE));
    CHECK(contains(text, "planted\\x1b") && contains(text, "--profile native-alloc"));

    result =
        result_of(CLRWATCH("heap", "-p", leaky.pid, "--native", "--format", "json", BY_RUNTIME));
    CHECK(json_is_null(json_object_get(result, "malloc")));
    CHECK(contains(text_member(result, "shortfall"), "malloc"));
    EXPECT_EXIT(CLRWATCH("heap", "-p", leaky.pid, "--native", "--format", "csv"), BAD_USAGE);
}

LIVE_TEST(native_memory, of_a_dump_agrees_with_mallinfo) {
    json_t *info;
    app leaky = start_planted(&info);
    EXPECT_EXIT(CLRWATCH("dump", "-p", leaky.pid, "--source", "memory", "-o", "a.dmp"), DONE);
    check_planted(result_of(CLRWATCH("heap", "a.dmp", "--native", "--format", "json")), info,
                  92 * MB);
}
