#include "support/live.h"

#include <math.h>

// Well under the 4.9% by which MB and MiB differ at the sizes below.
static const double TOLERANCE_BYTES = 1e6;

static double total_memory(const app *shop) {
    return app_number(shop, "heap");
}

// Samples from before the last change may still be on their way, so wait for one that agrees.
static double await_agreement(child *collector, const char *vital, const app *shop,
                              double (*truth)(const app *)) {
    WAIT_FOR(collector, fabs(samples_in("counter.csv", "clrwatch", vital).last - truth(shop)) <
                            TOLERANCE_BYTES);
    return samples_in("counter.csv", "clrwatch", vital).last;
}

static void check_heap(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    app_do(&shop, "hold 60");
    child *collector = CLRWATCH("collect", "-p", shop.pid, QUICKLY);
    CHECK(await_agreement(collector, "heap (B)", &shop, total_memory) > 60e6);

    app_do(&shop, "hold 90");
    CHECK(await_agreement(collector, "heap (B)", &shop, total_memory) > 150e6);

    app_do(&shop, "release");
    app_do(&shop, "collect");
    // .NET 10 can report a nearly empty heap as negative.
    app_do(&shop, "hold 10");
    CHECK(await_agreement(collector, "heap (B)", &shop, total_memory) < 20e6);
    EXPECT_CLEAN_STOP(collector);

    CHECK_MSG(samples_in("counter.csv", HEAP).values[0] > 60e6, "a placeholder came first");
}

LIVE_TEST(vitals, heap_follows_get_total_memory_on_dotnet_8) {
    check_heap(8);
}

LIVE_TEST(vitals, heap_follows_get_total_memory_on_dotnet_10) {
    check_heap(10);
}

LIVE_TEST(full_vitals, heap_follows_get_total_memory_on_dotnet_11) {
    check_heap(11);
}

LIVE_TEST(vitals, native_memory_shows_in_rss_and_not_in_heap) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, QUICKLY);
    double before = await_agreement(collector, "rss (B)", &shop, app_resident_bytes);

    app_do(&shop, "native 100");
    CHECK(await_agreement(collector, "rss (B)", &shop, app_resident_bytes) > before + 90e6);
    CHECK(await_samples(collector, "counter.csv", HEAP, 2).last < 20e6);
    EXPECT_CLEAN_STOP(collector);
}

LIVE_TEST(vitals, rss_keeps_coming_while_the_runtime_is_frozen) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, QUICKLY);
    await_samples(collector, "counter.csv", HEAP, 1);

    app_freeze(&shop);
    CHECK(await_samples(collector, "counter.csv", RSS, 5).last > 0);
    child_signal(shop.process, SIGCONT);
    await_samples(collector, "counter.csv", HEAP, 2);
    EXPECT_CLEAN_STOP(collector);
}
