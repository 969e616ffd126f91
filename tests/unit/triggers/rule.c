#include "triggers/rule.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

static rule parse(const char *text) {
    rule parsed;
    error err;
    cr_assert(rule_parse(text, CAPTURE_OF_DUMP, &parsed, &err), "%s", err.cause);
    return parsed;
}

Test(rule, reads_every_form) {
    const struct {
        const char *text;
        vital_id vital;
        comparison compare;
        size_t rungs;
        double last, hold_s, window_s;
    } cases[] = {
        {"heap > 500MB", VITAL_HEAP, COMPARE_ABOVE, 1, 5e8, 0, 0},
        {"  HEAP>=1 GiB ", VITAL_HEAP, COMPARE_AT_LEAST, 1, 1073741824, 0, 0},
        {"threads below 3", VITAL_THREADS, COMPARE_BELOW, 1, 3, 0, 0},
        {"container above 85 % for 10 s", VITAL_CONTAINER, COMPARE_ABOVE, 1, 850, 10, 0},
        {"cpu <= 5%", VITAL_CPU, COMPARE_AT_MOST, 1, 5, 0, 0},
        {"loh > 200MB then 400MB then 800MB", VITAL_LOH, COMPARE_ABOVE, 3, 8e8, 0, 0},
        {"heap.live grows 100MB in 10m", VITAL_HEAP_LIVE, COMPARE_AT_LEAST, 1, 1e8, 0, 600},
        {"alloc > 2 GB/s for 00:01:00", VITAL_ALLOC, COMPARE_ABOVE, 1, 2e9, 60, 0},
        {"clrwatch[exceptions] > 10/s", VITAL_EXCEPTIONS, COMPARE_ABOVE, 1, 10, 0, 0},
        {"System.Runtime[threadpool-queue-length] > 200 for 30s", VITAL_NONE, COMPARE_ABOVE, 1, 200,
         30, 0},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        rule parsed = parse(cases[i].text);
        cr_expect(parsed.vital == cases[i].vital && parsed.compare == cases[i].compare &&
                      parsed.rung_count == cases[i].rungs && parsed.hold_s == cases[i].hold_s &&
                      parsed.window_s == cases[i].window_s,
                  "%s", cases[i].text);
        const char *unit = parsed.vital == VITAL_NONE ? "" : vitals[parsed.vital].unit;
        expect_near(rule_threshold(parsed.rungs[parsed.rung_count - 1], unit, 1000), cases[i].last);
        rule_free(&parsed);
    }
}

Test(rule, a_size_is_put_in_the_counters_own_unit) {
    rule parsed = parse("System.Runtime[gc-heap-size] > 2GB");
    expect_near(rule_threshold(parsed.rungs[0], "MB", NAN), 2000);
    expect_near(rule_threshold(parsed.rungs[0], "By", NAN), 2e9);
    rule_free(&parsed);
}

Test(rule, a_refusal_gives_the_position_the_cause_and_the_remedy) {
    const char *const cases[][3] = {
        {"haep > 5MB", "position 1: there is no vital", "'heap'"},
        {"heap", "position 5", "quote"},
        {"heap = 5MB", "position 6", ""},
        {"heap > 500", "position 8: the size '500' has no unit", "500MB"},
        {"heap > 1,5GB", "position 8: the comma", "point"},
        {"heap >", "threshold is missing", ""},
        {"threads > 5MB", "position 11", ""},
        {"heap > 2GB then 1GB", "position 17: each rung", ""},
        {"heap grows 1GB", "needs a time", ""},
        {"heap > 1GB for", "duration is missing", ""},
        {"heap > 1GB and rss > 1GB", "position 12", "then"},
        {"Shop[a > 1", "position 5: this [", ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        rule parsed;
        error err;
        cr_assert_not(rule_parse(cases[i][0], CAPTURE_OF_DUMP, &parsed, &err), "%s", cases[i][0]);
        expect_part(err.cause, cases[i][1]);
        expect_part(err.remedy, cases[i][2]);
    }
}

Test(rule, any_text_gives_a_sound_rule_or_a_position) {
    const char *const pieces[] = {"heap",   "cpu",   "A[b]", "[",   " ",    " ", ">",
                                  "<=",     "grows", "5",    "1.5", "MB",   "%", "/s",
                                  " then ", " for ", " in ", "s",   "\xff", NULL};
    const char *const starts[] = {"", "heap > 1", "A[b] grows 2"};
    seeded random = {9};
    buffer tail = {0};
    int accepted = 0;
    for (size_t round = 0; round < 20000; round++) {
        char text[128];
        seeded_join(&random, &tail, pieces, 6);
        snprintf(text, sizeof text, "%s%s", starts[round % 3], buffer_text(&tail));
        rule parsed;
        error err;
        bool ok = rule_parse(text, CAPTURE_OF_DUMP, &parsed, &err);
        if (ok ? !parsed.rung_count || !isfinite(parsed.rungs[0].number)
               : !strstr(err.cause, "position"))
            cr_assert_fail("'%s'", text);
        accepted += ok;
        rule_free(&parsed);
    }
    cr_expect_gt(accepted, 50);
    buffer_free(&tail);
}
