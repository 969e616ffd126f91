/* Logs of counters and traces, as report, replay and export read them. */
#include "counters/peer.h"

#include <glob.h>

#define FORMATS CLRWATCH_SOURCE_DIR "/tests/formats/1/"
#define RECORDINGS CLRWATCH_SOURCE_DIR "/tests/recordings/"

static json_t *report_on(const char *path) {
    return json_parse(
        child_stdout(EXPECT_EXIT(CLRWATCH("report", path, "--format", "json"), DONE)));
}

static const char *export_of(const char *path, const char *as) {
    return child_stdout(EXPECT_EXIT(CLRWATCH("export", path, "--format", as), DONE));
}

static app start_leaking(int runtime) {
    return app_start((app_options){
        .name = "Leaky", .runtime = runtime, .arguments = WORDS("cache:3", "collect:1")});
}

static void check_leak_in(const char *path) {
    json_t *report = report_on(path);
    CHECK_MSG(equal(text_member(report, "verdict"), "managed-leak"), "%s", read_file(path));
    double rate = number_member(json_array_get(json_object_get(report, "findings"), 0), "rate");
    CHECK_MSG(rate > 2e6 && rate < 4.5e6, "the rate is %g", rate);
    CHECK(contains(text_member(report, "missing"), "threads, descriptors"));
    const char *page =
        child_stdout(EXPECT_EXIT(CLRWATCH("report", path, "--format", "html"), DONE));
    CHECK(contains(page, "id=\"memory\"") && contains(page, "id=\"generations\""));
    CHECK(contains(page, "Survived gen 2") && contains(page, "threads, descriptors"));
}

/* The official tool is killed, so the log is what it had flushed. */
static void check_official_log(int runtime, const char *as) {
    const char *path = format("leak%d.%s", runtime, as);
    app leaky = start_leaking(runtime);
    child *peer = peer_start(&leaky, WORDS("--format", as, "-o", path));
    const char *size = runtime >= 9 ? "memory.working_set" : "Working Set";
    size_t rows_each_second = runtime == 3 ? 2 : 1; // .NET Core 3.1 often ticks twice
    for (size_t rows = 6; rows <= 12 * rows_each_second; rows += 6)
        WAIT_FOR(peer, count_of(read_file(path), size) >= rows);
    child_signal(peer, SIGKILL);
    child_wait(peer);
    child_signal(leaky.process, SIGKILL);
    check_leak_in(path);
}

LIVE_TEST(logs, the_official_csv_of_a_leak_gets_a_verdict_and_charts) {
    check_official_log(8, "csv");
}

LIVE_TEST(logs, a_leak_is_not_hidden_by_a_longer_part_before_a_restart) {
    static const char script[] =
        "function row(t, count) { printf \"2026-01-05 10:%02d:%02d,System.Runtime,Number of "
        "Assemblies Loaded,Metric,%d\\n\", t / 60, t % 60, count }"
        "BEGIN { print \"Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\";"
        "for (t = 0; t < 600; t++) row(t, 50); for (t = 900; t < 1000; t++) row(t, t - 850) }";
    write_file("log", child_stdout(EXPECT_EXIT(
                          child_start(WORDS("awk", script), (child_options){0}), DONE)));
    CHECK(equal(text_member(report_on("log"), "verdict"), "assembly-leak"));
}

LIVE_TEST(full_logs, the_official_csv_of_net10) {
    check_official_log(10, "csv");
}

LIVE_TEST(full_logs, the_official_json_of_net8) {
    check_official_log(8, "json");
}

LIVE_TEST(full_logs, the_official_json_of_net10) {
    check_official_log(10, "json");
}

LIVE_TEST(full_logs, the_official_csv_of_net3) {
    check_official_log(3, "csv");
}

LIVE_TEST(full_logs, a_trace_with_counters_gets_a_verdict_with_or_without_gc_events) {
    app leaky = start_leaking(8);
    const char *counters = "System.Runtime:0:4:EventCounterIntervalSec=1";
    child *plain = CLRWATCH("trace", "-p", leaky.pid, "--providers", counters, "--duration", "15s",
                            "-o", "plain.nettrace");
    child *with_gcs = CLRWATCH("trace", "-p", leaky.pid, "--providers",
                               format("%s,Microsoft-Windows-DotNETRuntime:1:4", counters),
                               "--duration", "15s", "-o", "gcs.nettrace");
    EXPECT_EXIT(plain, DONE);
    EXPECT_EXIT(with_gcs, DONE);
    check_leak_in("plain.nettrace");
    check_leak_in("gcs.nettrace");
}

LIVE_TEST(logs, our_stored_logs_are_read_and_exported_as_they_were) {
    CHECK(equal(export_of(FORMATS "wide.csv", "csv-wide"), read_file(FORMATS "wide.csv")));
    CHECK(equal(export_of(FORMATS "capture.csv", "csv-wide"), read_file(FORMATS "capture.csv")));
    CHECK(equal(export_of(FORMATS "counters.csv", "csv"), read_file(FORMATS "counters.csv")));
    CHECK(count_of(export_of(FORMATS "run.csv", "csv"), "\n") ==
          count_of(read_file(FORMATS "run.csv"), "\n"));
    CHECK(
        contains(export_of(FORMATS "counters.jsonl", "csv"), ",GC Heap Size (MB),Metric,6.447992"));
    CHECK(number_member(report_on(FORMATS "counters.jsonl"), "pid") == 11599);
}

LIVE_TEST(logs, an_appended_log_is_told_apart_by_its_processes) {
    for (int run = 0; run < 2; run++) {
        app shop = app_start((app_options){0});
        child *logger = CLRWATCH("collect", "-p", shop.pid, QUICKLY, "--counters", "clrwatch",
                                 "--append", "-o", "both.csv");
        size_t before = count_of(read_file("both.csv"), ",cpu (");
        WAIT_FOR(logger, count_of(read_file("both.csv"), ",cpu (") >= before + 3);
        EXPECT_CLEAN_STOP(logger);
    }
    CHECK(contains(child_stdout(EXPECT_EXIT(CLRWATCH("report", "both.csv"), DONE)), "2 parts"));
}

LIVE_TEST(logs, one_from_a_pipe_is_judged_and_one_in_a_file_is_replayed) {
    const char *recording = RECORDINGS "managed-leak.cache.net8-workstation.clrw";
    const char *script = "\"$0\" export \"$1\" --format jsonl | tee log | \"$0\" report -";
    CHECK(matches(run_tool(WORDS("/bin/sh", "-c", script, clrwatch_binary(), recording)),
                  "^Verdict: managed-leak$"));
    EXPECT_EXIT_SAYING(CLRWATCH("report", "log", "-o", "log"), BAD_USAGE, "the log itself");
    tmux_start_clrwatch(100, 30, WORDS("replay", "log"));
    WAIT_UNTIL(on_screen("Playing"));
    tmux_press("End");
    WAIT_UNTIL(on_screen("[Mm]anaged.leak"));
}

/* tests/recordings has real runs, named for their verdicts. */
LIVE_TEST(full_logs, the_log_of_a_run_claims_no_more_than_its_recording) {
    glob_t found;
    CHECK(glob(RECORDINGS "*.clrw", 0, NULL, &found) == 0);
    for (size_t i = 0; i < 2 * found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i / 2];
        write_file("log", export_of(path, i % 2 ? "csv" : "csv-wide"));
        const char *verdict = text_member(report_on("log"), "verdict");
        bool may_be_undecided = contains(path, "/steady.") || contains(path, "/spike.");
        CHECK_MSG(contains(path, format("/%s.", verdict)) ||
                      (may_be_undecided && equal(verdict, "undecided")),
                  "%s: %s", path, verdict);
        children_forget();
    }
    globfree(&found);
}

/* With the vitals that the EventCounters have, and then without the heap in use, as for Meters. */
LIVE_TEST(full_logs, with_only_the_official_figures_no_run_gets_a_false_verdict) {
    const char *script =
        "\"$0\" export \"$1\" | grep -E \"^Time|,($2heap.(after|committed)|gen.|[lp]oh|alloc|gc.*|"
        "assemblies|rss) ?[(,]\" | sed -E 's/^(.*),clrwatch,heap.after.*/&\\n\\1,System.Runtime,"
        "GC Fragmentation (%),Metric,0/' >log";
    glob_t found;
    CHECK(glob(RECORDINGS "[!f]*.clrw", 0, NULL, &found) == 0);
    size_t leaks = 0;
    for (size_t i = 0; i < 2 * found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i / 2];
        run_tool(WORDS("/bin/sh", "-c", script, clrwatch_binary(), path, i % 2 ? "" : "heap|"));
        const char *verdict = text_member(report_on("log"), "verdict");
        CHECK_MSG(!equal(verdict, "steady") &&
                      (equal(verdict, "undecided") || contains(path, format("/%s.", verdict))),
                  "%s: %s", path, verdict);
        leaks += contains(verdict, "-leak");
        children_forget();
    }
    globfree(&found);
    CHECK_MSG(leaks >= 26, "only %zu leaks were found", leaks);
}

LIVE_TEST(full_logs, too_many_samples_out_of_order_are_refused) {
    const char *script = "{ echo time,pid,heap,gen0,gen1,gen2,loh,poh,rss,swap,threads,fds; "
                         "seq -f @%.0f 1767220000 -1 1767000000 | date -u -f - "
                         "+%FT%TZ,7,1,1,1,1,1,1,1,1,1,1; } >log";
    run_tool(WORDS("/bin/sh", "-c", script));
    EXPECT_EXIT_SAYING(CLRWATCH("report", "log"), FAILED, "2,097,152 samples are out of order");
}
