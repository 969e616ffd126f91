/* tests/formats/N holds what the release with format version N wrote. Those files never change. */
#include "support/live.h"

#include <jansson.h>
#include <string.h>

#define STORED(name) CLRWATCH_SOURCE_DIR "/tests/formats/1/" name

static void check_continues(const char *stored, const char *name, const char *format_name) {
    app shop = app_start((app_options){0});
    const char *before = read_file(stored);
    write_file(name, before);
    child *collector = CLRWATCH("collect", "-p", shop.pid, "-o", name, "--format", format_name,
                                "--append", QUICKLY);
    WAIT_FOR(collector, strlen(read_file(name)) > strlen(before));
    EXPECT_CLEAN_STOP(collector);
    CHECK(strlen(before) > 0 && strncmp(read_file(name), before, strlen(before)) == 0);
}

LIVE_TEST(stored_formats, csv_can_be_continued) {
    check_continues(STORED("counters.csv"), "counters.csv", "csv");
    check_counter_csv(read_file("counters.csv"));
}

LIVE_TEST(stored_formats, wide_csv_can_be_continued_with_its_own_columns) {
    check_continues(STORED("wide.csv"), "wide.csv", "csv-wide");
    CHECK(csv_parse(read_file("wide.csv")).columns ==
          csv_parse(read_file(STORED("wide.csv"))).columns);
}

LIVE_TEST(stored_formats, wide_csv_that_a_spreadsheet_saved_can_be_continued) {
    const char *stored = read_file(STORED("wide.csv"));
    write_file("saved.csv", format("\xef\xbb\xbf%.*s\r\n", (int)strcspn(stored, "\n"), stored));
    check_continues("saved.csv", "wide.csv", "csv-wide");
    CHECK(csv_parse(strchr(read_file("wide.csv"), '\n') + 1).columns == csv_parse(stored).columns);
}

static void check_keeps_keys(const char *stored, const char *fresh) {
    json_t *before = json_loads(stored, JSON_DISABLE_EOF_CHECK, NULL);
    json_t *now = json_loads(fresh, JSON_DISABLE_EOF_CHECK, NULL);
    const char *key = NULL;
    json_t *value = NULL;
    CHECK(json_object_size(before) > 0);
    json_object_foreach(before, key, value) {
        json_t *kept = json_object_get(now, key);
        cr_expect(kept && (json_typeof(kept) == json_typeof(value) ||
                           (json_is_number(kept) && json_is_number(value))),
                  "%s", key);
    }
    json_decref(before);
    json_decref(now);
}

LIVE_TEST(stored_formats, jsonl_can_be_continued_with_the_same_keys) {
    const char *stored = read_file(STORED("counters.jsonl"));
    check_continues(STORED("counters.jsonl"), "counters.jsonl", "jsonl");
    check_keeps_keys(stored, read_file("counters.jsonl") + strlen(stored));
}

LIVE_TEST(stored_formats, the_notes_beside_a_dump_keep_their_keys) {
    app shop = app_start((app_options){0});
    EXPECT_EXIT(
        CLRWATCH("watch", "-p", shop.pid, "--dump-when", "rss > 1MB", "--dump-type", "mini"), DONE);
    check_keeps_keys(read_file(STORED("dump.json")), read_file(first_file("*.json")));
}
