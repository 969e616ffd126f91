// The sizes that come from GC events, against what the app's runtime says of the same GC.
#include "counters/timeline.h"

#include <math.h>

static const char *const SERVER[] = {"DOTNET_gcServer=1", "COMPlus_gcServer=1", NULL};

static bool sizes_agree(const app *churn, int runtime) {
    // Before .NET 5 the app cannot ask what was promoted.
    bool live_agrees =
        runtime < 5
            ? is_near(last_value(VITAL("heap.live (B)")), app_number(churn, "heap"), 0.1)
            : is_near(last_value(VITAL("heap.live (B)")),
                      fmin(app_number(churn, "promoted"), app_number(churn, "after")), 0.01);
    // Unlike the app's figure, ours includes the gaps between objects.
    return live_agrees &&
           is_near(last_value(VITAL("heap.before (B)")), app_number(churn, "before"), 0.1) &&
           is_near(last_value(VITAL("heap.after (B)")), app_number(churn, "after"), 0.01);
}

static void check_sizes(int runtime, bool server) {
    app churn = app_start(
        (app_options){.name = "Churn", .runtime = runtime, .environment = server ? SERVER : NULL});
    if (server && app_number(&churn, "server") == 0)
        skip("needs two cores, for the server GC");
    child *collector = CLRWATCH("collect", "-p", churn.pid, "--counters", "clrwatch", QUICKLY);
    await_samples(collector, OUTPUT, HEAP, 1);

    app_do(&churn, "hold 40");
    app_do(&churn, "litter 40");
    app_do(&churn, "collect 2");
    WAIT_FOR(collector, sizes_agree(&churn, runtime));

    app_do(&churn, "hold 20");
    app_do(&churn, "litter 60");
    double last_background = runtime >= 5 ? app_number(&churn, "backgrounds") : 0;
    app_do(&churn, "background");
    if (runtime >= 5)
        WAIT_UNTIL(app_number(&churn, "backgrounds") > last_background);
    // Until it has ended, both sides still agree on the GC before it, which kept the litter.
    WAIT_UNTIL(app_number(&churn, "after") < 100e6);
    WAIT_FOR(collector, sizes_agree(&churn, runtime));

    // A young GC is measured by itself, and leaves heap.live alone.
    double live = last_value(VITAL("heap.live (B)"));
    app_do(&churn, "collect 0");
    WAIT_FOR(collector, last_value(VITAL("heap.before (B)")) < 100e6);
    CHECK(last_value(VITAL("heap.before (B)")) > 60e6);
    CHECK(is_near(last_value(VITAL("heap.live (B)")), live, 0.1));
    EXPECT_CLEAN_STOP(collector);
}

LIVE_TEST(gc_sizes, workstation_gc_on_dotnet_3_1) {
    check_sizes(3, false);
}

LIVE_TEST(gc_sizes, workstation_gc_on_dotnet_8) {
    check_sizes(8, false);
}

LIVE_TEST(full_gc_sizes, workstation_gc_on_dotnet_6) {
    check_sizes(6, false);
}

LIVE_TEST(full_gc_sizes, workstation_gc_on_dotnet_10) {
    check_sizes(10, false);
}

LIVE_TEST(full_gc_sizes, workstation_gc_on_dotnet_11) {
    check_sizes(11, false);
}

LIVE_TEST(full_gc_sizes, workstation_gc_on_dotnet_5) {
    check_sizes(5, false);
}

LIVE_TEST(full_gc_sizes, workstation_gc_on_dotnet_7) {
    check_sizes(7, false);
}

LIVE_TEST(full_gc_sizes, workstation_gc_on_dotnet_9) {
    check_sizes(9, false);
}

LIVE_TEST(gc_sizes, server_gc_on_dotnet_6) {
    check_sizes(6, true);
}

LIVE_TEST(gc_sizes, server_gc_on_dotnet_10) {
    check_sizes(10, true);
}

LIVE_TEST(full_gc_sizes, server_gc_on_dotnet_11) {
    check_sizes(11, true);
}

LIVE_TEST(full_gc_sizes, server_gc_on_dotnet_3_1) {
    check_sizes(3, true);
}

LIVE_TEST(full_gc_sizes, server_gc_on_dotnet_8) {
    check_sizes(8, true);
}

LIVE_TEST(full_gc_sizes, server_gc_on_dotnet_5) {
    check_sizes(5, true);
}

LIVE_TEST(full_gc_sizes, server_gc_on_dotnet_7) {
    check_sizes(7, true);
}

LIVE_TEST(full_gc_sizes, server_gc_on_dotnet_9) {
    check_sizes(9, true);
}
