/* Histories of a made-up process, at lengths and rates that live runs cannot cover. */
#include "analysis/verdict.h"

#include "support/expect.h"
#include "support/seeded.h"

#include <criterion/criterion.h>
#include <signal.h>

#define MB 1e6

/* Rates are per second. */
typedef struct {
    int seconds;
    double base;              /* alive from the start */
    double kept, kept_cap;    /* what stays alive, and the size at which it stops growing */
    double promoted, garbage; /* what dies in generation 2, and what dies young */
    int leak_from_s;          /* before which `kept` is 0 */
    double native, threads, fds, assemblies, reserved;
    double shared, mappings, pool, queue; /* the queue is a length, and no rate */
    double cpu;
    double retained, freed;         /* native: newly free but kept, and once in use but now that */
    bool reads_malloc, has_batches; /* which take half of the free space at every fourth map */
    double limit, gc_limit, busiest, pause;
    double heap_limit;              /* the vital; `gc_limit` is the map's, as in old recordings */
    double parent_limit, neighbour; /* a parent cgroup's, and what others use of it */
    bool no_gen2, no_runtime, no_map, exits;
    process_ending ending;
} habits;

typedef struct {
    double live, old, young, gen2_at;
    uint32_t collections;
} made_up_heap;

static void run_collections(const stream *out, made_up_heap *heap, const habits *app, moment now) {
    if (heap->young < 16 * MB)
        return;
    bool full = !app->no_gen2 && heap->old > heap->gen2_at;
    double before = heap->old + heap->young;
    heap->young = 0;
    if (full) {
        heap->old = heap->live;
        heap->gen2_at = 1.8 * heap->live;
    }
    stream_collection(out, &(gc_record){.number = ++heap->collections,
                                        .generation = full ? 2 : 1,
                                        .end_ns = now.steady_ns - 1,
                                        .before = before,
                                        .after = heap->old,
                                        .promoted = heap->live});
}

static void step_heap(made_up_heap *heap, const habits *app, int second) {
    double kept =
        second < app->leak_from_s || (app->kept_cap && heap->live >= app->kept_cap) ? 0 : app->kept;
    heap->live += kept;
    heap->old += kept + app->promoted;
    heap->young += kept + app->promoted + app->garbage + 20e3;
}

static verdict judge(habits app) {
    history *past = history_new(2048);
    stream out = {0};
    stream_subscribe(&out, history_observer(past));
    stream_target(&out, (target_label){42, "App", "8.0.1", 0, NULL}, (moment){NS_PER_S, 1000});
    made_up_heap heap = {app.base, app.base, 0, 1.3 * app.base + 30 * MB, 0};
    for (int second = 0; second <= app.seconds; second++) {
        moment now = {(1 + second) * NS_PER_S, (1 + second) * INT64_C(1000)};
        bool is_leaving = app.exits && second == app.seconds;
        double native = is_leaving
                            ? 0
                            : 10 * MB + second * (app.native + app.retained + 30e3 * app.threads +
                                                  60e3 * app.assemblies);
        double kept =
            second * (app.retained + app.freed) * (app.has_batches && second % 8 == 0 ? 0.5 : 1);
        double values[VITAL_COUNT];
        vitals_clear(values);
        step_heap(&heap, &app, second);
        if (!app.no_runtime) {
            run_collections(&out, &heap, &app, now);
            values[VITAL_HEAP] =
                heap.old + heap.young * (1 - (app.kept + app.promoted) /
                                                 (app.kept + app.promoted + app.garbage + 20e3));
            values[VITAL_ALLOC] = app.kept + app.promoted + app.garbage;
            values[VITAL_ASSEMBLIES] = floor(20 + second * app.assemblies);
            values[VITAL_GC_PAUSE] = app.pause;
        }
        values[VITAL_PRIVATE] = values[VITAL_USED] = heap.old + heap.young + native;
        values[VITAL_THREADS] = floor(12 + second * (app.threads + app.pool));
        values[VITAL_THREADPOOL_THREADS] = floor(4 + second * app.pool);
        values[VITAL_THREADPOOL_QUEUE] = app.queue;
        values[VITAL_CPU] = app.cpu;
        values[VITAL_RSS_SHMEM] = 5 * MB + second * app.shared;
        values[VITAL_MAPPINGS] = floor(300 + second * (app.mappings + 4 * app.threads));
        values[VITAL_FDS] = is_leaving ? 0 : floor(40 + second * (app.fds + 2 * app.assemblies));
        values[VITAL_VIRTUAL] = 270e9 + native + second * (app.reserved + 8 * MB * app.threads);
        values[VITAL_LIMIT] = app.limit ? app.limit : 64e9;
        values[VITAL_CPU_THREAD] = app.busiest;
        if (app.heap_limit) {
            values[VITAL_HEAP_LIMIT] = app.heap_limit;
            values[VITAL_MEMORY] = 100 * heap.live / app.heap_limit;
        }
        if (app.parent_limit)
            values[VITAL_MEMORY] = 100 * (values[VITAL_USED] + app.neighbour) / app.parent_limit;
        stream_vitals(&out, values, now, true);
        stream_tick(&out, TICK_ALONE, now);
        if (!app.no_map && second % (2 + app.seconds / 1000) == 0)
            stream_map(&out,
                       &(memory_map){{heap.old + heap.young, 5 * MB, MB, native, 20 * MB},
                                     true,
                                     {64e9, INFINITY, 1024, INFINITY, app.gc_limit, 65530},
                                     {app.reads_malloc ? 8 : 0, native - kept, kept}},
                       now);
    }
    if (app.exits)
        stream_emit(&out, (stream_event){.kind = EVENT_EXITED, .ending = app.ending});
    verdict result;
    verdict_judge(past, &result);
    history_free(past);
    return result;
}

static verdict expect_kind(int line, finding_kind wanted, habits app) {
    verdict result = judge(app);
    cr_expect_eq(result.kind, wanted, "line %d, %d s: %s. %s %s %s", line, app.seconds,
                 finding_kinds[result.kind].name, result.summary, result.missing,
                 result.findings[0].evidence);
    return result;
}
#define EXPECT_KIND(wanted, ...) expect_kind(__LINE__, wanted, (habits){__VA_ARGS__})

Test(verdict, a_managed_leak_is_found_at_its_rate_over_any_length_and_under_any_garbage) {
    seeded random = {5};
    for (int round = 0; round < 60; round++) {
        int seconds = 30 << seeded_below(&random, 10);
        double rate = (300 + (double)seeded_below(&random, 900)) * MB / seconds;
        verdict result = EXPECT_KIND(KIND_MANAGED_LEAK, .seconds = seconds, .kept = rate,
                                     .base = (double)seeded_below(&random, 100) * MB,
                                     .promoted = rate * (double)seeded_below(&random, 4),
                                     .garbage = (double)seeded_below(&random, 3) * 100 * MB);
        cr_expect_float_eq(result.findings[0].rate, rate, rate / 4);
    }
}

Test(verdict, a_full_cache_is_steady_whether_or_not_it_turns_over) {
    seeded random = {6};
    for (int round = 0; round < 60; round++) {
        int seconds = 30 << seeded_below(&random, 10);
        double size = (100 + (double)seeded_below(&random, 400)) * MB;
        double rate = size / (seconds * (0.15 + (double)seeded_below(&random, 15) / 100));
        EXPECT_KIND(KIND_STEADY, .seconds = seconds, .kept = rate, .kept_cap = size,
                    .promoted = rate * 2 * (double)seeded_below(&random, 2),
                    .garbage = (double)seeded_below(&random, 3) * 100 * MB);
    }
}

Test(verdict, a_leak_in_the_last_hours_of_a_day_is_found) {
    EXPECT_KIND(KIND_MANAGED_LEAK, .seconds = 86400, .base = 100 * MB, .kept = 100e3,
                .leak_from_s = 79000, .promoted = MB, .garbage = 20 * MB);
}

Test(verdict, a_climbing_heap_without_gen_2_is_undecided_and_never_steady) {
    expect_part(EXPECT_KIND(KIND_UNDECIDED, .seconds = 30, .kept = 5 * MB, .no_gen2 = true).missing,
                "no gen 2 GC");
    EXPECT_KIND(KIND_UNDECIDED, .seconds = 30, .kept = 0.3 * MB);
    EXPECT_KIND(KIND_UNDECIDED, .seconds = 30, .base = 900 * MB, .kept = 2 * MB,
                .garbage = 50 * MB);
}

Test(verdict, an_old_and_slow_leak_under_garbage_is_never_steady) {
    seeded random = {8};
    for (int round = 0; round < 100; round++) {
        double rate = (double)(200 + seeded_below(&random, 800)) * 1e3;
        verdict result = judge((habits){.seconds = 60 << seeded_below(&random, 4),
                                        .base = (double)seeded_below(&random, 200) * MB,
                                        .kept = rate,
                                        .promoted = (double)seeded_below(&random, 4) * MB,
                                        .garbage = (double)seeded_below(&random, 4) * MB});
        cr_expect(result.kind != KIND_STEADY, "round %d: %s", round, result.summary);
    }
}

Test(verdict, garbage_is_not_called_growth) {
    verdict result = EXPECT_KIND(KIND_UNDECIDED, .seconds = 30, .garbage = 0.4 * MB);
    expect_part(result.missing, "may be garbage");
    expect_part(result.next_step, "investigate");
}

Test(verdict, a_small_finding_does_not_lead_while_the_heap_may_leak_more) {
    verdict result = EXPECT_KIND(KIND_UNDECIDED, .seconds = 60, .kept = MB, .native = 0.2 * MB,
                                 .garbage = 5 * MB, .no_gen2 = true);
    cr_expect_eq(result.findings[0].kind, KIND_NATIVE_LEAK);
    EXPECT_KIND(KIND_HANDLE_LEAK, .seconds = 60, .kept = MB, .fds = 1, .garbage = 5 * MB,
                .no_gen2 = true);
}

Test(verdict, a_queue_behind_blocked_threads_is_starvation_and_one_behind_busy_threads_is_not) {
    verdict result = EXPECT_KIND(KIND_STARVATION, .seconds = 30, .pool = 1, .queue = 300, .cpu = 5);
    cr_expect_eq(result.finding_count, 1);
    expect_part(result.findings[0].evidence, "300 work items");
    EXPECT_KIND(KIND_STEADY, .seconds = 30, .queue = 300, .cpu = 400);
    EXPECT_KIND(KIND_THREAD_LEAK, .seconds = 30, .pool = 1, .queue = 300, .cpu = 100);
    EXPECT_KIND(KIND_THREAD_LEAK, .seconds = 30, .pool = 1, .cpu = 5);
}

Test(verdict, shared_memory_and_mappings_count_and_the_descriptors_of_assemblies_do_not) {
    expect_part(
        EXPECT_KIND(KIND_NATIVE_LEAK, .seconds = 16, .shared = 10 * MB).findings[0].evidence,
        "Shared memory");
    finding found = EXPECT_KIND(KIND_MAPPING_LEAK, .seconds = 14, .mappings = 1500).findings[0];
    cr_expect_float_eq(found.seconds_left, (65530 - 300) / 1500.0 - 14, 1);
    EXPECT_KIND(KIND_MAPPING_LEAK, .seconds = 60, .mappings = 1);
    EXPECT_KIND(KIND_STEADY, .seconds = 1800, .mappings = 0.05);
    EXPECT_KIND(KIND_STEADY, .seconds = 15, .assemblies = 0.4);
}

Test(verdict, the_garbage_of_our_own_counters_is_no_climb) {
    EXPECT_KIND(KIND_STEADY, .seconds = 30);
    EXPECT_KIND(KIND_STEADY, .seconds = 600);
    EXPECT_KIND(KIND_STEADY, .seconds = 86400);
}

Test(verdict, too_little_data_says_what_is_missing) {
    expect_part(EXPECT_KIND(KIND_UNDECIDED, .seconds = 4, .native = 50 * MB).missing, "8 s");
    expect_part(EXPECT_KIND(KIND_UNDECIDED, .seconds = 60, .no_runtime = true).missing,
                "counters were not read");
}

Test(verdict, a_leak_leads_what_it_brings_with_it) {
    cr_expect_eq(EXPECT_KIND(KIND_THREAD_LEAK, .seconds = 30, .threads = 10).finding_count, 1);
    EXPECT_KIND(KIND_ASSEMBLY_LEAK, .seconds = 30, .assemblies = 20);
    cr_expect_eq(EXPECT_KIND(KIND_NATIVE_LEAK, .seconds = 30, .native = 5 * MB).finding_count, 1);
    cr_expect_eq(
        EXPECT_KIND(KIND_MANAGED_LEAK, .seconds = 30, .kept = 30 * MB, .fds = 1).finding_count, 2);
    EXPECT_KIND(KIND_VIRTUAL_GROWTH, .seconds = 30, .reserved = 5 * MB);
}

Test(verdict, without_a_map_native_memory_goes_by_what_the_gc_holds_and_says_so) {
    expect_part(EXPECT_KIND(KIND_NATIVE_LEAK, .seconds = 30, .native = MB, .no_map = true)
                    .findings[0]
                    .evidence,
                "GC has committed");
}

Test(verdict, what_a_process_frees_as_it_exits_hides_no_leak) {
    EXPECT_KIND(KIND_HANDLE_LEAK, .seconds = 30, .fds = 5, .exits = true);
    EXPECT_KIND(KIND_NATIVE_LEAK, .seconds = 30, .native = MB, .exits = true);
}

Test(verdict, the_time_left_is_to_the_limit_that_comes_first) {
    finding found = EXPECT_KIND(KIND_HANDLE_LEAK, .seconds = 30, .fds = 10).findings[0];
    cr_expect_float_eq(found.seconds_left, (1024 - 340) / 10.0, 1);
    expect_part(found.limit, "1,024 descriptors");
    found =
        EXPECT_KIND(KIND_MANAGED_LEAK, .seconds = 30, .kept = 20 * MB, .limit = 2e9).findings[0];
    cr_expect_float_eq(found.seconds_left, (1500 - 620) / 20.0, 4);
    expect_part(found.limit, "GC's limit of 1.5 GB");
    found =
        EXPECT_KIND(KIND_MANAGED_LEAK, .seconds = 30, .kept = 20 * MB, .gc_limit = 8e8).findings[0];
    expect_part(found.limit, "GC's limit of 800 MB");
}

Test(verdict, the_gcs_limit_is_the_vital_and_no_guess_from_the_cgroup) {
    finding found = EXPECT_KIND(KIND_MANAGED_LEAK, .seconds = 30, .kept = 20 * MB, .limit = 2e9,
                                .heap_limit = 1e9)
                        .findings[0];
    cr_expect_float_eq(found.seconds_left, (1000 - 620) / 20.0, 4);
    expect_part(found.limit, "GC's limit of 1 GB");
    /* A runtime that does not see its cgroup's limit has none of its own. */
    found = EXPECT_KIND(KIND_MANAGED_LEAK, .seconds = 30, .kept = 20 * MB, .limit = 2e9,
                        .parent_limit = 2e9)
                .findings[0];
    expect_part(found.limit, "memory limit of 2 GB");
}

Test(verdict, a_parent_cgroup_that_others_fill_comes_first) {
    finding found = EXPECT_KIND(KIND_NATIVE_LEAK, .seconds = 30, .native = 10 * MB, .limit = 2e9,
                                .parent_limit = 4e9, .neighbour = 3.5e9)
                        .findings[0];
    cr_expect_float_eq(found.seconds_left, (500 - 310) / 10.0, 1);
    expect_part(found.limit, "parent cgroup");
}

static verdict judge_end(double heap_limit, process_ending ending) {
    return judge((habits){
        .seconds = 30, .kept = 20 * MB, .heap_limit = heap_limit, .exits = true, .ending = ending});
}

Test(verdict, only_an_oom_kill_or_an_abort_at_the_gcs_limit_is_running_out) {
    process_ending aborted = {ENDING_SIGNAL, .signal = SIGABRT};
    verdict result = judge_end(650 * MB, aborted);
    cr_expect(result.ran_out && !strstr(result.summary, "reaches"));
    expect_part(result.ending, "aborted with its heap at 95% of the GC's limit of 650 MB");
    expect_part(judge_end(650 * MB, (process_ending){0}).ending, "status is not known");
    result = judge_end(2e9, (process_ending){ENDING_OOM_KILL, .signal = SIGKILL});
    cr_expect_str_eq(result.ran_out, "Out of memory");
    expect_part(result.ending, "OOM kill");

    cr_expect(!judge_end(2e9, aborted).ran_out);
    cr_expect(!judge_end(700 * MB, (process_ending){0}).ran_out);
    cr_expect(!judge_end(650 * MB, (process_ending){ENDING_SIGNAL, .signal = SIGTERM}).ran_out);
    result = judge_end(650 * MB, (process_ending){ENDING_EXIT, .code = 3});
    cr_expect(!result.ran_out);
    expect_part(result.ending, "code 3");
    cr_expect(!judge((habits){.seconds = 30}).ending[0]);
}

Test(verdict, a_saturated_thread_and_long_pauses_are_notes_and_not_the_verdict) {
    verdict result = EXPECT_KIND(KIND_STEADY, .seconds = 30, .busiest = 99, .pause = 20);
    cr_assert_eq(result.note_count, 2);
    cr_expect_eq(result.notes[0].kind, KIND_SATURATED_THREAD);
    cr_expect_eq(result.notes[1].kind, KIND_GC_PAUSE);
    cr_expect_eq(judge((habits){.seconds = 30, .busiest = 60, .pause = 2}).note_count, 0);
}

Test(verdict, any_values_give_a_whole_verdict) {
    static const double odd[] = {0, -1, 1e300, -1e300, 1e-300, 5e8, NAN};
    seeded random = {9};
    for (int round = 0; round < 300; round++) {
        history *past = history_new(VALUE_HISTORY_MIN_POINTS << seeded_below(&random, 4));
        stream out = {0};
        moment now = {NS_PER_S, 0};
        stream_subscribe(&out, history_observer(past));
        stream_target(&out, (target_label){1, "", "", 0, NULL}, now);
        for (size_t ticks = seeded_below(&random, 60); ticks > 0; ticks--) {
            double values[VITAL_COUNT];
            for (vital_id id = 0; id < VITAL_COUNT; id++)
                values[id] =
                    odd[seeded_below(&random, 7)] * (round % 2 ? 1 : ns_to_seconds(now.steady_ns));
            now.steady_ns += (int64_t)seeded_below(&random, 3) * NS_PER_S;
            stream_vitals(&out, values, now, true);
            stream_tick(&out, TICK_ALONE, now);
            stream_collection(&out, &(gc_record){.generation = (uint32_t)seeded_below(&random, 3),
                                                 .end_ns = now.steady_ns,
                                                 .after = values[0],
                                                 .promoted = values[1]});
        }
        verdict result;
        verdict_judge(past, &result);
        cr_assert(result.kind <= KIND_UNDECIDED && result.summary[0]);
        history_free(past);
    }
}

Test(verdict, history_counts_the_collections_that_it_was_not_told_of) {
    history *past = history_new(VALUE_HISTORY_MIN_POINTS);
    observer in = history_observer(past);
    cr_expect_eq(history_collections_run(past), 0);
    for (uint32_t number = 900; number >= 100; number -= 100)
        in.on_collection(past, &(gc_record){.number = number});
    cr_expect_eq(history_collections_run(past), 801);
    history_free(past);
}

Test(verdict, growth_of_free_but_kept_memory_is_retention_and_no_leak) {
    for (int seconds = 15; seconds < 20000; seconds *= 4) {
        verdict result = EXPECT_KIND(KIND_MALLOC_RETENTION, .seconds = seconds, .retained = MB,
                                     .reads_malloc = true);
        cr_expect_eq(result.finding_count, 1);
        cr_expect(fabs(result.findings[0].rate - MB) < 0.05 * MB);
        expect_part(result.findings[0].advice, "MALLOC_ARENA_MAX");
        expect_part(result.findings[0].advice, "MALLOC_TRIM_THRESHOLD_");
    }
    EXPECT_KIND(KIND_MALLOC_RETENTION, .seconds = 16, .retained = 4 * MB, .reads_malloc = true,
                .has_batches = true);
    EXPECT_KIND(KIND_STEADY, .seconds = 30, .freed = 0.3 * MB, .reads_malloc = true);
}

Test(verdict, retention_does_not_hide_a_native_leak) {
    verdict result = EXPECT_KIND(KIND_MALLOC_RETENTION, .seconds = 30, .retained = 5 * MB,
                                 .native = MB, .reads_malloc = true);
    cr_assert(result.finding_count == 2 && result.findings[1].kind == KIND_NATIVE_LEAK);
    cr_expect(fabs(result.findings[1].rate - MB) < 0.05 * MB);
    result = EXPECT_KIND(KIND_NATIVE_LEAK, .seconds = 30, .retained = MB, .native = 2 * MB,
                         .reads_malloc = true);
    expect_part(result.next_step, "investigate");
    expect_part(result.findings[0].advice, "--native");
}

Test(verdict, a_native_leak_says_when_malloc_was_not_read) {
    expect_part(EXPECT_KIND(KIND_NATIVE_LEAK, .seconds = 30, .retained = MB).findings[0].evidence,
                "may include memory that is free");
}
