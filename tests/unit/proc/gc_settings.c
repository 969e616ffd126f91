#include "proc/gc_settings.h"

#include "proc/gc_extent.h"
#include "support/expect.h"
#include "support/seeded.h"

#define GIB 1073741824.0

static const char config[] = "{\"runtimeOptions\": {/* c */ \"configProperties\": {"
                             "\"System.GC.HeapHardLimitPercent\": 30, \"url\": \"a://b\","
                             "\"System.GC.HeapHardLimit\": \"0x100\"}}}";

static gc_settings parse(const char *text, size_t size) {
    gc_settings settings = {0};
    buffer json = {0};
    buffer_add(&json, text, size);
    buffer_add_text(&json, " ");
    gc_settings_parse(&settings, json.data);
    buffer_free(&json);
    return settings;
}

Test(gc_settings, numbers_and_strings_are_read_past_comments) {
    gc_settings settings = parse(config, strlen(config));
    cr_expect(settings.has_file);
    expect_near(settings.values[GC_LIMIT_PERCENT], 30);
    expect_near(settings.values[GC_LIMIT], 256);
}

Test(gc_settings, a_damaged_file_never_gives_a_limit_of_nothing) {
    seeded random = {15};
    for (int i = 0; i < 2000; i++) {
        buffer text = {0};
        buffer_add_text(&text, config);
        seeded_damage(&random, &text);
        gc_settings settings = parse(buffer_text(&text), text.size);
        cr_assert(gc_settings_limit(&settings, INFINITY, GIB).total > 0);
        buffer_free(&text);
    }
}

Test(gc_settings, each_way_to_set_a_limit_beats_the_ones_after_it) {
    gc_settings settings = {0};
    cr_expect(isinf(gc_settings_limit(&settings, INFINITY, 8 * GIB).total));
    expect_near(gc_settings_limit(&settings, 1e6, 8 * GIB).total, 20 << 20);
    expect_near(gc_settings_limit(&settings, 4 * GIB, 8 * GIB).total, 3 * GIB);
    settings.values[GC_LIMIT_PERCENT] = 50;
    expect_near(gc_settings_limit(&settings, 4 * GIB, 8 * GIB).total, 2 * GIB);
    settings.values[GC_LIMIT] = GIB;
    expect_near(gc_settings_limit(&settings, 4 * GIB, 8 * GIB).total, GIB);
    settings.values[GC_SOH_LIMIT] = 300;
    settings.values[GC_LOH_LIMIT] = 200;
    gc_limit limit = gc_settings_limit(&settings, 4 * GIB, 8 * GIB);
    expect_near(limit.total, 500);
    expect_near(limit.of_heap[GC_LARGE_OBJECTS], 200);
}

Test(gc_settings, a_range_of_the_default_length_means_no_limit) {
    cr_expect(isinf(gc_limit_from_range(256 * GIB, 8, 16 * GIB)));
    cr_expect(isinf(gc_limit_from_range(32 * GIB, 10, 16 * GIB)));
    expect_near(gc_limit_from_range(5 * GIB, 8, 16 * GIB), GIB);
}
