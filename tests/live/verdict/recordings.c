/* tests/recordings holds real runs, named VERDICT.HABIT.RUNTIME.clrw. */
#include "support/live.h"

#include <glob.h>

static void check_recording(const char *path) {
    const char *text =
        child_stdout(EXPECT_EXIT(CLRWATCH("report", path, "--format", "json"), DONE));
    json_t *report = json_parse(text);
    CHECK_MSG(contains(path, format("/%s.", text_member(report, "verdict"))), "%s: %s", path, text);
    json_t *findings = json_object_get(report, "findings");
    CHECK_MSG(json_array_size(findings) <= 1, "%s: %s", path, text);
    if (json_array_size(findings)) {
        json_t *found = json_array_get(findings, 0);
        CHECK(number_member(found, "rate") > 0);
        CHECK(text_member(found, "evidence")[0] && text_member(found, "next_step")[0]);
    }
}

LIVE_TEST(verdict, each_recorded_run_gets_its_verdict_and_no_other_finding) {
    glob_t found;
    CHECK(glob(CLRWATCH_SOURCE_DIR "/tests/recordings/*.clrw", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_recording(found.gl_pathv[i]);
    globfree(&found);
}

LIVE_TEST(verdict, the_example_recording_shows_its_leak_at_its_rate) {
    const char *example = CLRWATCH_SOURCE_DIR "/examples/shop-leak.clrw";
    json_t *report = json_parse(
        child_stdout(EXPECT_EXIT(CLRWATCH("report", example, "--format", "json"), DONE)));
    double rate = number_member(json_array_get(json_object_get(report, "findings"), 0), "rate");
    CHECK(equal(text_member(report, "verdict"), "managed-leak"));
    CHECK_MSG(rate > 15e6 && rate < 25e6, "the rate is %g", rate);
}
