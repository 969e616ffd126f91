/* investigate on the Clinic app. `scripts/bench investigate` scores it on every ailment. */
#include "support/live.h"

#define INVESTIGATE(...) CLRWATCH("investigate", __VA_ARGS__)

static app start_clinic(const char *ailment, int runtime) {
    return app_start(
        (app_options){.name = "Clinic", .runtime = runtime, .arguments = WORDS(ailment)});
}

/* All the steps together may take longer than one wait allows, so each has its own. */
static json_t *result_of(child *run) {
    while (child_running(run)) {
        size_t lines = count_of(child_stderr(run), "\n");
        WAIT_UNTIL(!child_running(run) || count_of(child_stderr(run), "\n") > lines);
    }
    return json_parse(child_stdout(EXPECT_EXIT(run, DONE)));
}

/* Of the leading finding, which must be of that kind. */
static const json_t *culprit_of(const json_t *result, const char *kind) {
    CHECK_MSG(equal(text_member(result, "verdict"), kind), "%s", text_member(result, "summary"));
    return json_object_get(json_array_get(json_object_get(result, "findings"), 0), "culprit");
}

static const json_t *method_named(const json_t *culprit, const char *name) {
    return json_array_get(json_where(json_object_get(culprit, "methods"), "name", name), 0);
}

static size_t count_steps(const json_t *result, const char *action) {
    return json_array_size(json_where(json_object_get(result, "steps"), "action", action));
}

LIVE_TEST(investigate, names_the_field_of_a_managed_leak_and_leaves_no_file) {
    app clinic = start_clinic("duplicate-strings", 10);
    child *run =
        INVESTIGATE("-p", clinic.pid, "--duration", "15s", "--max-pause", "1m", "--format", "json");
    const json_t *result = result_of(run);
    const json_t *culprit = culprit_of(result, "managed-leak");
    CHECK(equal(text_member(culprit, "holder"), "RouteHistory._routes"));
    CHECK(equal(text_member(culprit, "type"), "string"));
    CHECK(json_array_size(json_object_get(culprit, "path")) > 1);
    CHECK(count_steps(result, "snapshot") >= 3 && said(run, "taking a snapshot"));
    CHECK(count_files("*") == 0);
}

LIVE_TEST(investigate, stops_as_soon_as_it_sees_a_deadlock_which_a_dump_shows_too) {
    app clinic = start_clinic("lock-order", 8);
    const char *text = child_stdout(
        EXPECT_EXIT(INVESTIGATE("-p", clinic.pid, "--duration", "30s", "--max-pause", "1m"), DONE));
    CHECK(matches(text, "^Verdict: deadlock$") && count_of(text, "\n") <= 24);
    CHECK(matches(text, "Clinic.Billing.Ledger.Book at Hangs.cs:[0-9]+$"));
    EXPECT_EXIT(CLRWATCH("dump", "-p", clinic.pid, "--source", "memory", "-o", "a.dmp"), DONE);
    const json_t *culprit =
        culprit_of(result_of(INVESTIGATE("a.dmp", "--format", "json")), "deadlock");
    CHECK(contains(text_member(method_named(culprit, "Clinic.Billing.Ledger.Reconcile"), "source"),
                   "Hangs.cs:"));
}

LIVE_TEST(investigate, compares_two_dumps_and_claims_no_leak_from_one) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 2");
    EXPECT_EXIT(CLRWATCH("dump", "-p", shop.pid, "--source", "memory", "-o", "a.dmp"), DONE);
    app_do(&shop, "hold 5");
    EXPECT_EXIT(CLRWATCH("dump", "-p", shop.pid, "--source", "memory", "-o", "b.dmp"), DONE);
    const char *text = child_stdout(EXPECT_EXIT(INVESTIGATE("b.dmp"), DONE));
    CHECK(matches(text, "^Verdict: undecided$") && matches(text, "Holder +OrderCache.Orders$"));
    const json_t *result = result_of(INVESTIGATE("b.dmp", "--diff", "a.dmp", "--format", "json"));
    CHECK(equal(text_member(culprit_of(result, "managed-leak"), "type"), "Order"));
    EXPECT_EXIT(INVESTIGATE("b.dmp", "--diff", "a.dmp", "-o", "page.html"), DONE);
    CHECK(contains(read_file("page.html"), "What grew") &&
          contains(read_file("page.html"), "class=\"path\""));
    run_tool(WORDS("ln", "b.dmp", "same"));
    EXPECT_EXIT_SAYING(INVESTIGATE("b.dmp", "-o", "same"), BAD_USAGE, "is to be read");
    EXPECT_EXIT_SAYING(INVESTIGATE("-p", shop.pid, "--diff", "a.dmp"), BAD_USAGE, "is for a dump");
    EXPECT_EXIT_SAYING(INVESTIGATE("page.html"), FAILED, "page.html");
}

LIVE_TEST(investigate, skips_a_step_that_would_pause_too_long_with_either_source) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 100");
    for (const char *const *source = WORDS("auto", "runtime"); *source; source++) {
        child *run = EXPECT_EXIT(INVESTIGATE("-p", shop.pid, "--duration", "1s", "--max-pause",
                                             "10ms", "--source", *source),
                                 DONE);
        CHECK(said(run, "skipped that: it would stop the process for about"));
        CHECK(matches(child_stdout(run), "^Verdict: undecided$"));
        CHECK(contains(child_stdout(run), "--max-pause 30s") &&
              contains(child_stdout(run), "0 snapshots"));
    }
}

LIVE_TEST(investigate, a_signal_or_an_exit_gives_what_is_known_and_keep_has_the_evidence) {
    app shop = app_start((app_options){0});
    child *run =
        INVESTIGATE("-p", shop.pid, "--duration", "1h", "--max-pause", "1m", "--keep", "kept");
    WAIT_FOR(run, count_files("kept/*.heap.gcdump") == 1);
    child_signal(run, SIGINT);
    CHECK(contains(child_stdout(EXPECT_EXIT(run, DONE)), "was ended early"));
    run = INVESTIGATE("-p", shop.pid, "--duration", "1h");
    WAIT_FOR(run, said(run, "taking a snapshot"));
    app_exit(&shop);
    CHECK(contains(child_stdout(EXPECT_EXIT(run, DONE)), "The process exited"));
}

static void check_method(const char *ailment, const char *kind, const char *method) {
    app clinic = start_clinic(ailment, 10);
    child *run =
        INVESTIGATE("-p", clinic.pid, "--duration", "40s", "--max-pause", "1m", "--format", "json");
    CHECK(method_named(culprit_of(result_of(run), kind), method));
}

LIVE_TEST(full_investigate, names_who_loads_assemblies) {
    check_method("xml-serializer", "assembly-leak", "Clinic.Platform.CustomsExporter.Declare");
}

LIVE_TEST(full_investigate, names_who_takes_native_memory) {
    check_method("hglobal", "native-leak", "Clinic.Platform.LabelEncoder.Encode");
}

LIVE_TEST(full_investigate, names_where_a_starved_pool_is_blocked) {
    check_method("sync-over-async", "starvation", "Clinic.Billing.PaymentGateway.Charge");
}

LIVE_TEST(full_investigate, names_a_blocked_finalizer) {
    check_method("finalizer", "managed-leak", "Clinic.Sales.PrintJob.Finalize");
}

LIVE_TEST(full_investigate, names_the_field_through_the_socket_alone) {
    app clinic = start_clinic("duplicate-strings", 8);
    const json_t *result = result_of(INVESTIGATE("-p", clinic.pid, BY_RUNTIME, "--duration", "15s",
                                                 "--max-pause", "1m", "--format", "json"));
    CHECK(equal(text_member(culprit_of(result, "managed-leak"), "holder"), "RouteHistory._routes"));
    CHECK(count_steps(result, "dump") == 1 && count_files("*") == 0);
}

LIVE_TEST(investigate, a_key_runs_it_in_the_view) {
    app clinic = start_clinic("lock-order", 10);
    tmux_start_clrwatch(100, 30, WORDS("monitor", "-p", clinic.pid));
    WAIT_UNTIL(on_screen("Running"));
    tmux_press("i");
    WAIT_UNTIL(on_screen("Investigate (y/n)?"));
    tmux_press("y");
    WAIT_UNTIL(on_screen("listing the descriptors"));
    child_signal(clinic.process, SIGKILL);
    WAIT_UNTIL(on_screen("Verdict: "));
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE && count_files("*") == 0);
}
