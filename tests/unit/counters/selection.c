#include "counters/selection.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

static bool includes(const char *text, series_source source, const char *provider, const char *name,
                     bool has_meter) {
    selection chosen = {0};
    error err;
    cr_assert(selection_parse(&chosen, text, &err), "%s", text);
    bool included = selection_includes(
        &chosen, &(series){.source = source, .provider = provider, .name = name}, has_meter);
    selection_free(&chosen);
    return included;
}

Test(selection, follows_the_grammar_of_dotnet_counters) {
    const char *text = " system.runtime[ cpu-usage , gc-heap-size ], Shop,Web.*";
    cr_expect(includes(text, SOURCE_EVENT_COUNTER, "System.Runtime", "gc-heap-size", false));
    cr_expect_not(includes(text, SOURCE_EVENT_COUNTER, "System.Runtime", "working-set", false));
    cr_expect(includes(text, SOURCE_METER, "Shop", "orders", false));
    cr_expect(includes(text, SOURCE_METER, "Web.Hosting", "requests", false));
    cr_expect_not(includes(text, SOURCE_METER, "Shop.Admin", "orders", false));
}

Test(selection, a_meter_wins_unless_the_counter_is_forced_or_named) {
    cr_expect_not(includes("Shop", SOURCE_EVENT_COUNTER, "Shop", "a", true));
    cr_expect(includes("Shop[a]", SOURCE_EVENT_COUNTER, "Shop", "a", true));
    cr_expect(includes("EventCounters\\Shop", SOURCE_EVENT_COUNTER, "Shop", "a", true));
    cr_expect_not(includes("EventCounters\\Shop", SOURCE_METER, "Shop", "a", true));
}

Test(selection, picks_vitals_and_names_the_nearest) {
    selection chosen = {0};
    error err;
    cr_assert(selection_parse(&chosen, "clrwatch[heap,RSS]", &err));
    cr_expect(chosen.vitals == (VITAL_BIT(VITAL_HEAP) | VITAL_BIT(VITAL_RSS)) && chosen.count == 0);
    cr_expect_not(selection_parse(&chosen, "clrwatch[haep]", &err));
    expect_part(err.remedy, "'heap'");
}

Test(selection, refuses_broken_lists) {
    const char *const cases[] = {"A[b", "[b]", "A[b]C", "A]", "A[b[c]]", "A;B", ""};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        selection chosen = {0};
        error err;
        cr_expect_not(selection_parse(&chosen, cases[i], &err), "%s", cases[i]);
        selection_free(&chosen);
    }
}

Test(selection, any_text_gives_sound_entries_or_a_cause) {
    const char *const pieces[] = {"A", "clrwatch",        "heap", "[",  "]", ",",
                                  " ", "EventCounters\\", "*",    "\"", NULL};
    seeded random = {7};
    buffer text = {0};
    for (int round = 0; round < 10000; round++) {
        seeded_join(&random, &text, pieces, 8);
        selection chosen = {0};
        error err = {0};
        bool sound = selection_parse(&chosen, buffer_text(&text), &err)
                         ? chosen.count || chosen.vitals
                         : err.cause[0];
        for (size_t i = 0; i < chosen.count; i++)
            sound &= chosen.items[i].provider[0] && !strpbrk(chosen.items[i].provider, "[],\"");
        if (!sound)
            cr_assert_fail("'%s'", buffer_text(&text));
        selection_free(&chosen);
    }
    buffer_free(&text);
}
