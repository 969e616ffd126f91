#include "steering/bench.h"

#include "analysis/verdict.h"

#include <math.h>

static bool dump_now(bench *run, error *err) {
    capture_request request = {.kind = CAPTURE_OF_DUMP, .output = OUTPUT_FILE};
    return watcher_capture(run->watch, &request, NULL, NULL, err);
}

LIVE_TEST(steering, an_added_rule_gets_its_vital_read_and_dumps) {
    app shop = app_start((app_options){0});
    bench run;
    watcher_config config = bench_config(&run, &shop, "clrwatch[heap]");
    bench_start(&run, &config);
    CHECK(run.past->started_ms <= run.past->first.unix_ms &&
          run.past->started_ms > run.past->first.unix_ms - 180000);
    bench_add_rule(&run, "rss > 300MB");
    RUN_UNTIL(&run, bench_count(&run, "armed: rss > 300MB") && exists("dumps"));
    CHECK(triggers_status(watcher_rules(run.watch), 0, clock_steady_ns()).phase == RULE_WATCHES);
    app_do(&shop, "native 300");
    RUN_UNTIL(&run, bench_count(&run, "captured: rss > 300MB"));
    check_dumps_in("dumps", 1);
    CHECK(!bench_count(&run, "warning:") && run.past->map_time.steady_ns && !run.loads);
    CHECK(bench_end(&run) == DONE);
}

static void check_sessions_widen(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    bench run;
    watcher_config config = bench_config(&run, &shop, "clrwatch[heap]");
    bench_start(&run, &config);
    bench_add_rule(&run, runtime >= 9 ? "System.Runtime[dotnet.assembly.count] > 9000"
                                      : "System.Runtime[assembly-count] > 9000");
    RUN_UNTIL(&run, bench_count(&run, "armed: System.Runtime"));
    bench_add_rule(&run, "heap.live > 9GB");
    RUN_UNTIL(&run, (app_do(&shop, "collect"), bench_count(&run, "armed: heap.live")));
    CHECK(!bench_count(&run, "lost the") && !bench_count(&run, "sample:"));
    CHECK(bench_end(&run) == DONE);
    app_exit(&shop);
}

LIVE_TEST(steering, added_rules_get_counters_and_gc_events_on_net6) {
    check_sessions_widen(6);
}

LIVE_TEST(steering, added_rules_get_meters_and_gc_events_on_net10) {
    check_sessions_widen(10);
}

LIVE_TEST(steering, an_added_rule_opens_the_first_session_and_survives_a_restart) {
    const char *name = unique_name("Shop");
    app first = app_start((app_options){.alias = name});
    bench run;
    watcher_config config = bench_config(&run, &first, "clrwatch[rss]");
    config.target = (target_spec){.kind = TARGET_NAME, .text = name, .follow = true};
    config.captures.baseline = true;
    bench_start(&run, &config);
    bench_add_rule(&run, "heap > 9GB");
    bench_add_rule(&run, "Nobody[nothing] > 1");
    RUN_UNTIL(&run, bench_count(&run, "armed: heap") &&
                        bench_count(&run, "'Nobody[nothing] > 1' has no data"));
    child_signal(first.process, SIGKILL);
    RUN_UNTIL(&run, bench_count(&run, "exited:"));
    error failure;
    CHECK(!dump_now(&run, &failure) && contains(failure.cause, "no process"));
    app_start((app_options){.alias = name});
    RUN_UNTIL(&run, bench_count(&run, "armed: heap") == 2);
    CHECK(bench_end(&run) == DONE);
}

LIVE_TEST(steering, bad_rules_and_too_many_are_refused) {
    app shop = app_start((app_options){0});
    bench run;
    error failure;
    watcher_config config = bench_config(&run, &shop, "clrwatch");
    bench_start(&run, &config);
    CHECK(!watcher_add_rule(run.watch, "heap >", &failure) && failure.code == ERROR_USAGE);
    for (int i = 0; i < RULES_MAX_COUNT; i++)
        bench_add_rule(&run, "rss > 90GB then 91GB");
    CHECK(!watcher_add_rule(run.watch, "rss > 1GB", &failure) &&
          contains(failure.cause, "at most 64"));
    RUN_UNTIL(&run, bench_count(&run, "armed:") == RULES_MAX_COUNT);
    CHECK(bench_end(&run) == DONE);
}

LIVE_TEST(steering, a_run_without_the_runtime_says_that_it_cannot_dump) {
    app shop = app_start((app_options){0});
    bench run;
    error failure;
    watcher_config config = bench_config(&run, &shop, "clrwatch[rss]");
    bench_start(&run, &config);
    CHECK(!watcher_add_rule(run.watch, "rss > 1MB", &failure) && contains(failure.cause, "kernel"));
    CHECK(!dump_now(&run, &failure) && contains(failure.cause, "kernel"));
    CHECK(bench_end(&run) == DONE);
}

LIVE_TEST(steering, a_manual_dump_shows_progress_and_has_all_that_a_rules_has) {
    // The dump lasts until its progress has been seen.
    const char *root = runtime_with_createdump(format(
        "\"$0.real\" \"$@\" || exit\nuntil [ -e '%s' ]; do sleep 0.1; done", scratch_path("seen")));
    app shop = app_start((app_options){.dotnet_root = root});
    app_do(&shop, "native 200");
    bench run;
    error failure;
    watcher_config config = bench_config(&run, &shop, "clrwatch");
    config.captures.options.dump_type = DUMP_FULL;
    config.captures.hook.command = "touch hooked";
    bench_start(&run, &config);
    CHECK(!watcher_capture_progress(run.watch).is_running && !exists("dumps"));
    CHECK(dump_now(&run, &failure));
    CHECK(!dump_now(&run, &failure) && contains(failure.cause, "under way"));
    capture_progress seen;
    RUN_UNTIL(&run, (seen = watcher_capture_progress(run.watch)).written > 0);
    CHECK(seen.is_running && seen.expected > 200e6 && seen.written <= seen.expected);
    write_file(scratch_path("seen"), "");
    RUN_UNTIL(&run, bench_count(&run, "captured: manual") && exists("hooked"));
    CHECK(!watcher_capture_progress(run.watch).is_running);
    check_dumps_in("dumps", 1);
    CHECK(contains(read_file(first_file("dumps/*-manual1.json")), "\"manual\""));
    CHECK(bench_end(&run) == DONE);
    CHECK(contains(child_stdout(EXPECT_EXIT(CLRWATCH("export", first_file("dumps/*.clrw")), DONE)),
                   "rss"));
}

static void keep_result(void *kept, const capture_result *result) {
    *(capture_result *)kept = *result;
}

LIVE_TEST(steering, one_run_watches_takes_captures_and_judges) {
    app shop = app_start((app_options){0});
    bench run;
    error failure;
    watcher_config config = bench_config(&run, &shop, "clrwatch");
    bench_start(&run, &config);
    capture_result result = {0};
    capture_request snapshot = {CAPTURE_OF_HEAP, .output = OUTPUT_FILE, .analyses = true};
    CHECK(watcher_capture(run.watch, &snapshot, keep_result, &result, &failure));
    RUN_UNTIL(&run, bench_count(&run, "captured: manual"));
    CHECK(result.heap && result.heap->has_graph && count_files("dumps/*-manual1.heap.*") == 3);
    heap_summary_free(result.heap);

    capture_request trace = {CAPTURE_OF_TRACE, .analyses = true, .duration_s = 0.3};
    CHECK(watcher_capture(run.watch, &trace, keep_result, &result, &failure));
    RUN_UNTIL(&run, result.profile && run.past->collection_count);
    profile_free(result.profile);
    verdict judged;
    verdict_judge(run.past, &judged);
    CHECK(run.past->ticks > 1 && judged.summary[0]);
    CHECK(bench_end(&run) == DONE);
}

static void check_manual_dump_is_skipped(const char *folder, double most_bytes, const char *cause) {
    app shop = app_start((app_options){0});
    bench run;
    error failure;
    watcher_config config = bench_config(&run, &shop, "clrwatch");
    config.captures.folder = folder;
    config.captures.options.most_bytes = most_bytes;
    bench_start(&run, &config);
    CHECK(dump_now(&run, &failure));
    RUN_UNTIL(&run, bench_count(&run, "skipped: manual"));
    CHECK(bench_count(&run, cause));
    CHECK(bench_end(&run) == DONE);
}

LIVE_TEST(steering, a_manual_dump_that_is_skipped_leaves_the_exit_code_alone) {
    check_manual_dump_is_skipped("dumps", 1000, "--max-dump-bytes");
    check_manual_dump_is_skipped("no/such/folder", INFINITY, "no/such/folder");
}
