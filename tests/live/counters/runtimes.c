// The same vitals, in the same units, on every runtime.
#include "counters/timeline.h"

#include <math.h>

enum {
    ATTEMPTS = 10
};

static const char *const EVERYWHERE[] = {"heap (B)",
                                         "heap.before (B)",
                                         "heap.after (B)",
                                         "heap.live (B)",
                                         "gen0 (B)",
                                         "gen1 (B)",
                                         "gen2 (B)",
                                         "loh (B)",
                                         "alloc (B/s)",
                                         "gc.pause (%)",
                                         "gc.gen0 (1/s)",
                                         "gc.gen1 (1/s)",
                                         "gc.gen2 (1/s)",
                                         "exceptions (1/s)",
                                         "contentions (1/s)",
                                         "assemblies",
                                         "threadpool.threads",
                                         "threadpool.queue",
                                         "rss (B)",
                                         "rss.anon (B)",
                                         "rss.file (B)",
                                         "rss.shmem (B)",
                                         "swap (B)",
                                         "virtual (B)",
                                         "data (B)",
                                         "stack (B)",
                                         "code (B)",
                                         "used (B)",
                                         "private (B)",
                                         "shared (B)",
                                         "limit (B)",
                                         "cpu (%)",
                                         "cpu.thread (%)",
                                         "threads",
                                         "fds",
                                         NULL};

typedef struct {
    const char *vital;
    const char *figure;
    const char *figure_to_subtract; /* the app counts an older generation's GC in the younger too */
    double factor;                  /* from the vital's total to the figure */
    double tolerance;
} rate_check;

static const rate_check RATES[] = {
    {"gc.gen0 (1/s)", "count 0", "count 1", 1, 0.1},
    {"gc.gen1 (1/s)", "count 1", "count 2", 1, 0.1},
    {"gc.gen2 (1/s)", "count 2", NULL, 1, 0.1},
    {"gc.pause (%)", "paused-us", NULL, 1e4, 0.25},
    {"alloc (B/s)", "allocated", NULL, 1, 0.1},
    {"contentions (1/s)", "contentions", NULL, 1, 0.1},
    {"exceptions (1/s)", "thrown", NULL, 1, 0.1},
};

enum {
    RATE_COUNT = sizeof RATES / sizeof *RATES
};

static double figure_of(const app *churn, const rate_check *rate) {
    return app_number(churn, rate->figure) -
           (rate->figure_to_subtract ? app_number(churn, rate->figure_to_subtract) : 0);
}

// Returns the first rate that does not add up to the app's own figure, or NULL.
static const char *run_round(const app *churn, child *collector) {
    double before[RATE_COUNT];
    size_t first_row[RATE_COUNT];
    await_fresh_rows(collector, HEAP);
    for (size_t i = 0; i < RATE_COUNT; i++) {
        before[i] = figure_of(churn, &RATES[i]);
        first_row[i] = samples_in(OUTPUT, VITAL(RATES[i].vital)).count;
    }
    const char *const *work = WORDS("litter 30", "collect 0", "collect 0", "collect 0", "collect 0",
                                    "collect 1", "collect 2", "throw 50", "contend");
    for (size_t i = 0; work[i]; i++)
        app_do(churn, work[i]);
    await_fresh_rows(collector, HEAP);
    await_samples(collector, OUTPUT, HEAP, 1);
    for (size_t i = 0; i < RATE_COUNT; i++) {
        const rate_check *rate = &RATES[i];
        double truth = figure_of(churn, rate) - before[i];
        timeline rows = timeline_in(OUTPUT, VITAL(rate->vital));
        double total = timeline_total(rows, first_row[i], 1) * rate->factor;
        if (truth <= 0 || !is_near(total, truth, rate->tolerance))
            return format("%s adds up to %g, not %g", rate->vital, total, truth);
    }
    return NULL;
}

// A busy machine can blur the span of a sample. A wrong unit or count fails every round.
static void check_rates(const app *churn, child *collector) {
    const char *complaint = "";
    for (int attempt = 0; complaint && attempt < ATTEMPTS; attempt++)
        complaint = run_round(churn, collector);
    CHECK_MSG(!complaint, "%s", complaint);
}

static double generations(void) {
    return last_value(VITAL("gen0 (B)")) + last_value(VITAL("gen1 (B)")) +
           last_value(VITAL("gen2 (B)")) + last_value(VITAL("loh (B)")) +
           fmax(last_value(VITAL("poh (B)")), 0);
}

static void check_levels(const app *churn, child *collector, int runtime) {
    // Up to .NET 6 the runtime counts whole megabytes.
    WAIT_FOR(collector, fabs(last_value(HEAP) - app_number(churn, "heap")) < 1.2e6);
    WAIT_FOR(collector, is_near(generations(), app_number(churn, "after"), 0.01));
    WAIT_FOR(collector, last_value(VITAL("assemblies")) >= app_number(churn, "assemblies"));
    if (runtime >= 6)
        WAIT_FOR(collector, fabs(last_value(VITAL("heap.committed (B)")) -
                                 app_number(churn, "committed")) < 1e6);
}

static void check_vitals(int runtime) {
    app churn = app_start((app_options){.name = "Churn", .runtime = runtime});
    app_do(&churn, "hold 40");
    child *collector = CLRWATCH("collect", "-p", churn.pid, "--counters", "clrwatch", QUICKLY);
    check_rates(&churn, collector);
    check_levels(&churn, collector, runtime);
    EXPECT_CLEAN_STOP(collector);

    check_counter_csv(read_file(OUTPUT));
    for (size_t i = 0; EVERYWHERE[i]; i++)
        CHECK_MSG(last_value(VITAL(EVERYWHERE[i])) >= 0, "no %s", EVERYWHERE[i]);
    CHECK(isnan(last_value(VITAL("poh (B)"))) == (runtime < 5));
    CHECK(isnan(last_value(VITAL("heap.committed (B)"))) == (runtime < 6));
}

LIVE_TEST(runtimes, vitals_match_the_apps_own_figures_on_dotnet_3_1) {
    check_vitals(3);
}

LIVE_TEST(runtimes, vitals_match_the_apps_own_figures_on_dotnet_6) {
    check_vitals(6);
}

LIVE_TEST(runtimes, vitals_match_the_apps_own_figures_on_dotnet_8) {
    check_vitals(8);
}

LIVE_TEST(runtimes, vitals_match_the_apps_own_figures_on_dotnet_10) {
    check_vitals(10);
}

LIVE_TEST(runtimes, vitals_match_the_apps_own_figures_on_dotnet_11) {
    check_vitals(11);
}

LIVE_TEST(full_runtimes, vitals_match_the_apps_own_figures_on_dotnet_5) {
    check_vitals(5);
}

LIVE_TEST(full_runtimes, vitals_match_the_apps_own_figures_on_dotnet_7) {
    check_vitals(7);
}

LIVE_TEST(full_runtimes, vitals_match_the_apps_own_figures_on_dotnet_9) {
    check_vitals(9);
}
