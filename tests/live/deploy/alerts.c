#include <string.h>

#include "deploy/examples.h"

LIVE_TEST(deploy, the_alert_rules_are_valid) {
    const char *rules = example_path("alerts.yaml");
    const char *found = format("SUCCESS: %zu rules", count_of(read_file(rules), "- alert: "));
    CHECK(contains(run_tool(WORDS("promtool", "check", "rules", rules)), found));
}

LIVE_TEST(deploy, each_alert_has_a_case_and_passes_it) {
    const char *cases = example_path("alerts-test.yaml");
    const char *rules = read_file(example_path("alerts.yaml"));
    for (const char *at = strstr(rules, "- alert: "); at; at = strstr(at, "- alert: ")) {
        at += strlen("- alert: ");
        const char *name = format("%.*s", (int)strcspn(at, "\n"), at);
        CHECK_MSG(contains(read_file(cases), format("- alertname: %s\n", name)),
                  "no case makes %s fire", name);
    }
    CHECK(contains(run_tool(WORDS("promtool", "test", "rules", cases)), "SUCCESS"));
}
