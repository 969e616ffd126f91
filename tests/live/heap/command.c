/* The options of `heap`, and where its output goes. */
#include "heap/hoard.h"

#include <stdlib.h>

static const char *printed(child *run) {
    return child_stdout(EXPECT_EXIT(run, DONE));
}

LIVE_TEST(heap_command, a_stored_snapshot_opens) {
    child *run = RUN_HEAP(STORED_SNAPSHOT, "--format", "json");
    json_t *report = complete_report(run);
    check_planted(report);
    CHECK(count_named(report, "Statement") == 100);
    CHECK(equal(child_stderr(run), ""));
}

LIVE_TEST(heap_command, types_come_by_retained_size_and_top_keeps_the_first) {
    json_t *all = HEAP_JSON(STORED_SNAPSHOT);
    const json_t *types = json_object_get(all, "types");
    CHECK(json_array_size(types) > 50);
    for (size_t i = 1; i < json_array_size(types); i++)
        CHECK(number_member(json_array_get(types, i - 1), "retained") >=
              number_member(json_array_get(types, i), "retained"));

    json_t *top = HEAP_JSON(STORED_SNAPSHOT, "--top", "3");
    CHECK(json_array_size(json_object_get(top, "types")) == 3);
    for (size_t i = 0; i < 3; i++)
        CHECK(
            json_equal(json_array_get(json_object_get(top, "types"), i), json_array_get(types, i)));
    CHECK(number_member(top, "objects") == number_member(all, "objects"));
    CHECK(number_member(json_array_get(json_object_get(top, "dominators"), 0), "retained") > 3e6);
}

static size_t column_named(csv table, const char *name) {
    for (size_t column = 0; column < table.columns; column++) {
        if (equal(csv_field(table, 0, column), name))
            return column;
    }
    FAIL("there is no column %s", name);
}

LIVE_TEST(heap_command, csv_says_what_json_says) {
    const json_t *types =
        json_object_get(HEAP_JSON(STORED_SNAPSHOT, "--diff", STORED_SNAPSHOT), "types");
    csv table =
        csv_parse(printed(RUN_HEAP(STORED_SNAPSHOT, "--diff", STORED_SNAPSHOT, "--format", "csv")));
    const char *const *figures = WORDS("count", "bytes", "retained", "count_delta", "bytes_delta");
    CHECK(table.rows == json_array_size(types) + 1);
    for (size_t row = 1; row < table.rows; row++) {
        const json_t *type = json_array_get(types, row - 1);
        CHECK(equal(csv_field(table, row, column_named(table, "name")), text_member(type, "name")));
        CHECK(number_member(type, "bytes_delta") == 0);
        for (size_t i = 0; figures[i]; i++)
            CHECK(strtod(csv_field(table, row, column_named(table, figures[i])), NULL) ==
                  number_member(type, figures[i]));
    }
}

LIVE_TEST(heap_command, the_extension_implies_the_format_and_no_file_is_replaced_unasked) {
    const char *const formats[][2] = {{"a.json", "json"}, {"a.csv", "csv"}, {"a.txt", "text"}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const char *file = formats[i][0];
        write_file(file, "mine");
        EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "-o", file), FAILED, "--overwrite");
        CHECK(equal(read_file(file), "mine"));
        CHECK(equal(printed(RUN_HEAP(STORED_SNAPSHOT, "-o", file, "--overwrite")), ""));
        CHECK(
            equal(read_file(file), printed(RUN_HEAP(STORED_SNAPSHOT, "--format", formats[i][1]))));
    }
}

LIVE_TEST(heap_command, a_live_run_warns_first_and_prints_the_summary_beside_its_file) {
    app hoard = hoard_start(0, WORDS("plant"));
    const char *const *files = WORDS("heap.nettrace", "heap.json", "heap.csv");
    for (size_t i = 0; files[i]; i++) {
        child *run = RUN_HEAP("-p", hoard.pid, "-o", files[i]);
        CHECK(matches(printed(run), " 3 .*Slab\\[]|Slab\\[].* 3 "));
        CHECK(contains(line_matching(child_stderr(run), "."), "gen 2"));
    }
    CHECK(count_files("*") == 3);
    CHECK((file_status("heap.nettrace").st_mode & 0777) == 0600);
    check_planted(HEAP_JSON("heap.nettrace"));
    check_planted(json_parse(read_file("heap.json")));
    CHECK(csv_parse(read_file("heap.csv")).rows > 50);
}

LIVE_TEST(heap_command, the_raw_stream_can_go_down_a_pipe) {
    app hoard = hoard_start(0, WORDS("plant"));
    run_tool(WORDS("sh", "-c", "\"$0\" heap -p \"$1\" --format nettrace | cat >piped.nettrace",
                   clrwatch_binary(), hoard.pid));
    check_planted(HEAP_JSON("piped.nettrace"));
}

LIVE_TEST(heap_command, why_takes_either_name_and_says_when_there_is_no_such_type) {
    const json_t *paths = json_object_get(HEAP_JSON(STORED_SNAPSHOT, "--why", "Order"), "paths");
    CHECK(number_member(json_array_get(paths, 0), "bytes") == 1234 * 32);
    CHECK(json_equal(paths,
                     json_object_get(HEAP_JSON(STORED_SNAPSHOT, "--why", "Hoard.Order"), "paths")));
    EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "--why", "Unicorn"), FAILED, "Unicorn");
}

LIVE_TEST(heap_command, bad_usage_is_named) {
    EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "--top", "many"), BAD_USAGE, "--top");
    EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "--top", "-1"), BAD_USAGE, "--top");
    EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "--format", "html"), BAD_USAGE, "html");
    EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "--buffer-size", "lots"), BAD_USAGE, "lots");
    EXPECT_EXIT(RUN_HEAP(STORED_SNAPSHOT, "-n", unique_name("Absent")), BAD_USAGE);
}
