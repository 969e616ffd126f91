#include "counters/logs/player.h"
#include "analysis/verdict.h"
#include "base/memory.h"
#include "counters/logs/cells.h"
#include "support/expect.h"
#include "support/seeded.h"

#include <time.h>

#define HEADER "Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n"
#define START_S 1767311970 /* 30 s before the midnight that begins 2 January 2026 */

typedef struct {
    error failure;
    log_facts facts;
    verdict judged;
    size_t processes, samples;
    int64_t first_ms;
    double seconds, latest[VITAL_COUNT];
} outcome;

static ssize_t read_text(void *context, uint64_t offset, void *bytes, size_t size, error *err) {
    (void)err;
    const buffer *text = context;
    size = size < text->size - offset ? size : text->size - offset;
    memcpy(bytes, buffer_text(text) + offset, size);
    return (ssize_t)size;
}

static void on_target(void *context, const target_label *label, moment time) {
    (void)label, (void)time;
    ((outcome *)context)->processes++;
}

static void on_sample(void *context, const sample *taken) {
    ((outcome *)context)->samples += taken->series->source != SOURCE_VITAL;
}

/* Frees the text. */
static outcome play(buffer *text) {
    outcome result = {0};
    log_rows *rows = log_rows_open((log_source){text, read_text}, &result.failure);
    if (rows) {
        history *past = history_new(2048);
        past->origin = ORIGIN_LOG;
        stream out = {0};
        stream_subscribe(&out, history_observer(past));
        stream_subscribe(&out, (observer){&result, .on_target = on_target, .on_sample = on_sample});
        log_player *player = log_player_new(rows, "log");
        while (log_player_next(player, &out, &result.failure))
            continue;
        verdict_judge(past, &result.judged);
        result.facts = *log_rows_facts(rows);
        result.first_ms = past->first.unix_ms;
        result.seconds = history_seconds(past);
        for (vital_id id = 0; id < VITAL_COUNT; id++)
            result.latest[id] = value_history_latest(&past->vitals[id]);
        log_player_free(player);
        history_free(past);
    }
    log_rows_free(rows);
    buffer_free(text);
    return result;
}

static outcome play_text(const char *text) {
    buffer copy = {0};
    buffer_add_text(&copy, text);
    return play(&copy);
}

typedef struct {
    const char *time; /* for strftime */
    char separator, decimal;
    const char *line_end;
    bool is_quoted, is_shuffled, is_steady;
    time_t start_s;
} form;

enum {
    TICKS = 100,
    COUNTERS = 8,
    ROWS = TICKS * COUNTERS,
};

/* An app that keeps 2 MB a second, and has a gen 2 GC every 10 s. */
static void add_log(buffer *out, form how, seeded *random) {
    static const char *const names[COUNTERS] = {"Working Set (MB)",
                                                "GC Heap Size (MB)",
                                                "GC Committed Bytes (MB)",
                                                "Gen 1 Size (B)",
                                                "Gen 2 Size (B)",
                                                "LOH Size (B)",
                                                "Gen 2 GC Count (Count / 1 sec)",
                                                "Allocation Rate (B / 1 sec)"};
    char sep = (char)(how.separator ? how.separator : ',');
    const char *end = how.line_end ? how.line_end : "\n";
    const char *quote = how.is_quoted ? "\"" : "";
    size_t order[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        size_t other = how.is_shuffled ? seeded_below(random, i + 1) : i;
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
    buffer_printf(out, "Timestamp%cProvider%cCounter Name%cCounter Type%cMean/Increment%s", sep,
                  sep, sep, sep, end);
    for (size_t i = 0; i < ROWS; i++) {
        size_t tick = order[i] / COUNTERS;
        size_t counter = order[i] % COUNTERS;
        double kept = 20 + (how.is_steady ? 0 : 2.0 * (double)(tick - tick % 10));
        double heap = kept + 2.0 * (double)(tick % 10) + 0.25;
        const double values[COUNTERS] = {heap + 50,  heap, kept + 20,      1000,
                                         kept * 1e6, 5000, tick % 10 == 0, 2e6};
        char stamp[64];
        time_t at = (how.start_s ? how.start_s : START_S) + (time_t)tick;
        struct tm civil;
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        strftime(stamp, sizeof stamp, how.time ? how.time : "%m/%d/%Y %T", gmtime_r(&at, &civil));
        short_text value = format_exact(values[counter]);
        if (how.decimal && strchr(value.text, '.'))
            *strchr(value.text, '.') = how.decimal;
        buffer_printf(out, "%s%cSystem.Runtime%c%s%s%s%c%s%c%s%s%s%s", stamp, sep, sep, quote,
                      names[counter], quote, sep, counter >= 6 ? "Rate" : "Metric", sep, quote,
                      value.text, quote, end);
    }
}

static outcome play_form(form how) {
    buffer text = {0};
    add_log(&text, how, &(seeded){1});
    return play(&text);
}

static void to_utf16(buffer *text, bool is_big) {
    buffer wide = {0};
    buffer_add_u16(&wide, is_big ? 0xfffe : 0xfeff);
    for (size_t i = 0; i < text->size; i++)
        buffer_add_u16(&wide, (uint16_t)(text->data[i] << (is_big ? 8 : 0)));
    buffer_free(text);
    *text = wide;
}

Test(logs, any_mix_of_a_spreadsheets_habits_gives_the_same_verdict) {
    static const char *const times[] = {"%m/%d/%Y %T", "%d/%m/%Y %T", "%m/%d/%y %I:%M:%S %p",
                                        "%d.%m.%Y %T", "%FT%TZ",      "%d %b %Y %T",
                                        "%d/%m/%Y %R"};
    static const char *const openings[] = {"", "sep=;\r\n", "A night, of \"Shop\"\n\n;;;\n"};
    static const char *const ends[] = {"\n", "\r\n", "\r", "\n\n"};
    outcome clean = play_form((form){0});
    cr_assert_eq(clean.judged.kind, KIND_MANAGED_LEAK);
    cr_expect(fabs(clean.judged.findings[0].rate - 2e6) < 1e5);
    expect_text(clean.judged.next_step, "clrwatch investigate -p PID");
    seeded random = {20};
    for (int round = 0; round < 120; round++) {
        size_t time = seeded_below(&random, ARRAY_LEN(times));
        form how = {.time = times[time],
                    .separator = ",;\t"[seeded_below(&random, 3)],
                    .decimal = ".,"[seeded_below(&random, 2)],
                    .line_end = ends[seeded_below(&random, ARRAY_LEN(ends))],
                    .is_quoted = seeded_below(&random, 2),
                    .is_shuffled = seeded_below(&random, 2)};
        buffer text = {0};
        buffer_add_text(&text, openings[seeded_below(&random, ARRAY_LEN(openings))]);
        add_log(&text, how, &random);
        if (round % 4 < 2)
            to_utf16(&text, round % 2);
        outcome other = play(&text);
        if (time == ARRAY_LEN(times) - 1 && how.is_shuffled) {
            expect_part(other.failure.cause, "lost their seconds");
            continue;
        }
        cr_assert_not(other.failure.code, "round %d: %s", round, other.failure.cause);
        cr_expect(other.first_ms == clean.first_ms && other.samples == ROWS, "round %d", round);
        expect_text(other.judged.findings[0].evidence, clean.judged.findings[0].evidence);
    }
}

Test(logs, a_damaged_log_is_read_or_refused_as_bad_input) {
    seeded random = {3};
    for (int round = 0; round < 150; round++) {
        buffer text = {0};
        add_log(&text, (form){0}, NULL);
        seeded_damage(&random, &text);
        outcome result = play(&text);
        cr_expect(!result.failure.code || result.failure.code == ERROR_BAD_INPUT);
        cr_expect(!result.processes || result.judged.kind != KIND_STEADY);
    }
}

Test(logs, a_level_heap_is_not_called_steady_without_threads_and_descriptors) {
    outcome result = play_form((form){.is_steady = true});
    cr_expect_eq(result.judged.kind, KIND_UNDECIDED);
    expect_part(result.judged.summary, "The log shows no leak of memory");
    expect_part(result.judged.missing, "threads, descriptors");
}

static outcome play_joined(time_t second_start_s) {
    buffer text = {0};
    add_log(&text, (form){.is_steady = true}, NULL);
    add_log(&text, (form){.is_steady = true, .start_s = second_start_s}, NULL);
    return play(&text);
}

Test(logs, a_gap_parts_it_an_overlap_is_refused_and_the_end_of_summer_time_is_undone) {
    cr_expect_eq(play_joined(START_S + 600).processes, 2);
    expect_part(play_joined(START_S + 50).failure.cause, "two values");
    outcome result = play_joined(START_S + TICKS - 3600);
    cr_expect(result.facts.clock_went_back && result.processes == 1);
    expect_near(result.seconds, 2 * TICKS - 1);
}

Test(logs, a_step_back_by_day_is_not_the_end_of_summer_time) {
    time_t noon_s = START_S + 12 * 3600;
    buffer text = {0};
    add_log(&text, (form){.is_steady = true, .start_s = noon_s}, NULL);
    add_log(&text, (form){.is_steady = true, .start_s = noon_s + TICKS - 3600}, NULL);
    outcome result = play(&text);
    cr_expect(!result.facts.clock_went_back && result.processes == 2);
}

Test(logs, processes_that_ran_side_by_side_are_refused) {
    buffer text = {0};
    buffer_add_text(&text, "time,pid,rss\n");
    for (int row = 0; row < 100; row++)
        buffer_printf(&text, "2026-01-05T10:00:%02d.%03dZ,%d,1000000\n", row / 2, row % 2,
                      7 + row % 2);
    expect_part(play(&text).failure.cause, "at the same time");
}

Test(logs, a_long_gc_is_neither_a_restart_nor_an_overlap) {
    buffer text = {0};
    for (int tick = 0; tick < 40; tick++) {
        int second = tick - tick % 2 + (tick >= 20 ? 10 : 0);
        buffer_printf(&text,
                      "1/1/2026 1:00:%02d,System.Runtime,Working Set (MB),Metric,%d\n"
                      "1/1/2026 1:00:%02d,System.Runtime,Gen 2 GC Count (Count / 1 sec),Rate,%d\n",
                      second, tick < 20 ? 900 : 90, second, tick == 20);
    }
    outcome result = play(&text);
    cr_expect(!result.failure.code && result.processes == 1, "%s", result.failure.cause);
}

/* As .NET Core 3.1 gives it: each tick is followed at once by one that counts nearly nothing. */
static void add_echoing_log(buffer *out, int start_s, bool has_fractions, const char *size_name) {
    for (int row = 0; row < 40; row++) {
        bool is_echo = row % 2;
        const char *fraction = !has_fractions ? "" : is_echo ? ".502" : ".500";
        buffer_printf(
            out,
            "2026-01-05 10:00:%02d%s,System.Runtime,%s (MB),Metric,50\n"
            "2026-01-05 10:00:%02d%s,System.Runtime,Allocation Rate (B / 1 sec),Rate,%d\n",
            start_s + row / 2, fraction, size_name, start_s + row / 2, fraction,
            is_echo ? 40 : 3000);
    }
}

Test(logs, the_echo_of_a_tick_is_counted_with_it) {
    for (int has_fractions = 0; has_fractions < 2; has_fractions++) {
        buffer text = {0};
        add_echoing_log(&text, 0, has_fractions, "Working Set");
        outcome result = play(&text);
        cr_assert(!result.failure.code, "%s", result.failure.cause);
        cr_expect(result.processes == 1 && result.samples == 80);
        expect_near(result.facts.interval_s, 1);
        expect_near(result.latest[VITAL_ALLOC], 3040);
        expect_near(result.latest[VITAL_RSS], 50e6);
    }
}

Test(logs, an_overlap_is_not_taken_for_echoes) {
    buffer joined = {0};
    add_echoing_log(&joined, 0, false, "Working Set");
    add_echoing_log(&joined, 5, false, "Working Set");
    expect_part(play(&joined).failure.cause, "two values");
    buffer of_net6 = {0};
    add_echoing_log(&of_net6, 0, false, "GC Committed Bytes");
    expect_part(play(&of_net6).failure.cause, "two values");
}

static void add_rate(buffer *out, int ms, const char *name) {
    buffer_printf(out, "2026-01-05 10:00:%02d.%03d,System.Runtime,%s,Rate,1000\n", ms / 1000,
                  ms % 1000, name);
}

Test(logs, ticks_that_share_a_second_by_jitter_are_not_added_up) {
    buffer text = {0};
    for (int tick = 0; tick < 30; tick++)
        add_rate(&text, 1000 * (tick - (tick % 3 == 2)), "Allocation Rate (B / 1 sec)");
    expect_near(play(&text).latest[VITAL_ALLOC], 1000);
}

Test(logs, meters_have_no_echoes) {
    buffer text = {0};
    for (int row = 0; row < 60; row++)
        add_rate(&text, row / 2 * 1000, "dotnet.gc.heap.total_allocated (By / 1 sec)");
    expect_part(play(&text).failure.cause, "two values");
}

Test(logs, a_tick_has_one_echo_at_most) {
    buffer text = {0};
    add_echoing_log(&text, 0, true, "Working Set");
    for (int row = 0; row < 9; row++)
        add_rate(&text, 20500 + row, "Allocation Rate (B / 1 sec)");
    outcome result = play(&text);
    cr_assert(!result.failure.code, "%s", result.failure.cause);
    expect_near(result.latest[VITAL_ALLOC], 1000);
}

Test(logs, each_generation_of_names_gives_the_same_vitals) {
    static const char *const rows[][4] = {
        {"Allocation Rate (Bytes / sec),Rate,500", "Gen 0 GC / sec,Rate,1.5",
         "Gen 1 GC / sec,Rate,0.5", "# of Assemblies Loaded,Metric,14"},
        {"Allocation Rate / 1 sec (B),Rate,500", "Gen 0 GC Count / 60 sec,Rate,90",
         "Gen 1 GC Count / 60 sec,Rate,30", "Number of Assemblies Loaded,Metric,14"},
        {"Allocation Rate (B / 2 sec),Rate,1000", "Gen 0 GC Count (Count / 2 sec),Rate,3",
         "Gen 1 GC Count (Count / 2 sec),Rate,1", "Number of Assemblies Loaded,Metric,14"},
        {"dotnet.gc.heap.total_allocated (By / 0,5 sec),Rate,250",
         "dotnet.gc.collections ({collection} / 2 sec)[gc.heap.generation=gen0],Rate,2",
         "dotnet.gc.collections ({collection} / 2 sec)[gc.heap.generation=gen1],Rate,1",
         "dotnet.assembly.count ({assembly}),Metric,14"}};
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        buffer text = {0};
        for (size_t j = 0; j < 4; j++)
            buffer_printf(&text, "12/25/2026 07:41:46,System.Runtime,%s\n", rows[i][j]);
        outcome result = play(&text);
        expect_near(result.latest[VITAL_ALLOC], 500);
        expect_near(result.latest[VITAL_GC_GEN0], 1);
        expect_near(result.latest[VITAL_GC_GEN1], 0.5);
        expect_near(result.latest[VITAL_ASSEMBLIES], 14);
    }
}

#define EVENT(value)                                                                               \
    "{ \"timestamp\": \"2026-12-25 07:41:46Z\", \"provider\": \"System.Runtime\", \"name\": "      \
    "\"Working Set (MB)\", \"tags\": \"}\\\"{\", \"counterType\": \"Metric\", \"value\": " value

Test(logs, a_cut_log_is_read_up_to_its_last_whole_row) {
    outcome result = play_text("{ \"TargetProcess\": \"Shop\", \"Events\": [" EVENT("NaN },")
                                   EVENT("61 },") EVENT("6"));
    cr_expect(result.facts.traits.is_cut && result.samples == 1);
    expect_text(result.facts.traits.name, "Shop");
    expect_near(result.latest[VITAL_RSS], 61e6);
    result = play_text("time,pid,rss\n2026-12-25T10:00:00Z,7,610\n2026-12-25T10:00:01Z,7,6");
    cr_expect(result.facts.traits.is_cut && result.latest[VITAL_RSS] == 610);
}

Test(logs, what_cannot_be_trusted_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {HEADER "1/1/2026 1:00:01,A,b,Metric,\"1,234\"\n", "'1,234' has decimals or thousands"},
        {HEADER "1/1/2026 1:00:01,A,b,Metric,0.5\n1/1/2026 1:00:02,A,b,Metric,92.532.736\n",
         "line 3: '92.532.736' has another decimal mark"},
        {HEADER "1/1/2026 1:00:01,System.Runtime,Working Set (MB),Metric,92532736\n",
         "lost its decimal point"},
        {HEADER "13/1/2026 1:00:01,A,b,Metric,1\n1/14/2026 1:00:01,A,b,Metric,1\n",
         "other way round"},
        {HEADER "41:46.0,A,b,Metric,1\n", "'41:46.0' is not a date"},
        {HEADER "1/1/2026 1:00:01,A,b,Metric,\033[2J\n", "'\\x1b[2J' is not a number"},
        {HEADER, "no sample"},
        {"Timestamp,Provider,Counter Name,Counter Type\n", "'Mean/Increment' is not among"},
        {"time,pid,rss\n2026-12-25T10:00:00Z,7,1,5\n", "more cells than the header"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        expect_part(play_text(cases[i][0]).failure.cause, cases[i][1]);
    outcome foreign = play_text("time,cpu,load\n2026-12-25T10:00:00Z,7,1\n");
    cr_expect(!foreign.failure.code && !foreign.processes);
}

Test(logs, a_row_past_a_limit_is_refused) {
    buffer text = {0};
    buffer_add_text(&text, HEADER);
    buffer_add_repeated(&text, 'x', LOG_MAX_LINE + 1);
    expect_part(play(&text).failure.cause, "may have 64 kB");
    buffer_add_text(&text, HEADER);
    buffer_add_repeated(&text, ',', LOG_MAX_COLUMNS);
    buffer_add_text(&text, "x\n");
    expect_part(play(&text).failure.cause, "may have 256 cells");
}
