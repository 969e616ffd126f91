#include "output/report.h"

#include "base/memory.h"
#include "base/text.h"
#include "support/expect.h"
#include "support/seeded.h"

#include <stdlib.h>

#define NEW_YEAR_MS INT64_C(1767225600000)
#define HOSTILE "</title></script><img src=x onerror='alert(1)'>\"\xff\x1b"

static history *past;
static observer feed;
static verdict judged;
static report content;
static buffer page, excerpt;

static moment at(double seconds) {
    return (moment){seconds_to_ns(1000 + seconds), NEW_YEAR_MS + (int64_t)(seconds * 1000)};
}

static void begin(void) {
    past = history_new(2048);
    feed = history_observer(past);
    feed.on_target(past, &(target_label){42, "Shop", "8.0.1", 0, NULL}, at(0));
    judged = (verdict){.kind = KIND_UNDECIDED, .summary = "Too short."};
    content = (report){.past = past, .judged = &judged};
}

static void end(void) {
    history_free(past);
    buffer_free(&page);
    buffer_free(&excerpt);
}

TestSuite(html, .init = begin, .fini = end);

static void add_vital(vital_id id, double seconds, double value) {
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[id] = value;
    feed.on_vitals(past, values, at(seconds), true);
}

static void add_collection(uint32_t generation, double seconds, double survived) {
    feed.on_collection(past, &(gc_record){.generation = generation,
                                          .end_ns = at(seconds).steady_ns,
                                          .promoted = survived});
}

static void add_mark(event_kind kind, moment time, const char *rule, const char *path) {
    feed.on_event(past, &(stream_event){.kind = kind, .time = time, .rule = rule, .path = path});
}

static size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == *part && strncmp(text, part, strlen(part)) == 0;
    return count;
}

/* Writes the page, and checks that every element is closed, in order. */
static const char *render(void) {
    buffer_truncate(&page, 0);
    report_add_html(&page, &content);
    cr_assert(text_is_utf8(page.data));
    const char *open[32];
    size_t depth = 0;
    for (const char *tag = strstr(page.data, "<html"); tag; tag = strchr(tag + 1, '<')) {
        size_t length = strcspn(tag + 1, " >");
        if (tag[1] == '/') {
            if (!depth || strncmp(open[--depth], tag + 2, length - 1) != 0)
                cr_assert_fail("stray %.40s", tag);
        } else if (strchr(tag, '>')[-1] != '/' && !text_starts_with(tag, "<meta")) {
            if (depth == ARRAY_LEN(open))
                cr_assert_fail("too deep at %.40s", tag);
            open[depth++] = tag + 1;
        }
        if (text_starts_with(tag, "<script>"))
            tag = strstr(tag, "</script>") - 1;
    }
    cr_assert_eq(depth, 0);
    return page.data;
}

/* What follows `start` on the page, up to `stop`. */
static const char *between(const char *start, const char *stop) {
    const char *from = strstr(buffer_text(&page), start);
    cr_assert_not_null(from, "the page lacks '%s'", start);
    from += strlen(start);
    buffer_truncate(&excerpt, 0);
    buffer_add(&excerpt, from, (size_t)(strstr(from, stop) - from));
    return buffer_text(&excerpt);
}

Test(html, says_what_is_missing_when_there_is_no_sample) {
    strcpy(judged.missing, "No GC ran.");
    strcpy(judged.next_step, "clrwatch report 42");
    render();
    expect_part(between("<header", "</header>"), "<h1>Undecided</h1>");
    expect_part(excerpt.data, "No GC ran.");
    expect_part(excerpt.data, "<pre>clrwatch report 42</pre>");
    cr_expect_eq(count_of(page.data, "<figure"), 0);
    expect_part(between("Left out for lack of data: ", "<"),
                "Memory, Collections, Tightest limit, Memory map");
    expect_part(page.data, "default-src 'none'");
    cr_expect_eq(count_of(page.data, "://"), 0);
}

Test(html, shows_a_single_sample_as_a_dot) {
    add_vital(VITAL_THREADS, 1, 10);
    cr_expect_eq(count_of(render(), "<figure"), 1);
    expect_text(between("\"dots alone\" d=\"", "\""), "M5000,0h0");
}

Test(html, leads_with_the_chart_of_the_leading_finding) {
    for (int second = 0; second <= 10; second++) {
        add_vital(VITAL_RSS, second, 50e6);
        add_vital(VITAL_THREADS, second, 10 + 3 * second);
    }
    judged.kind = KIND_THREAD_LEAK;
    judged.findings[judged.finding_count++] = (finding){.kind = KIND_THREAD_LEAK,
                                                        .rate = 3,
                                                        .from_ns = at(2).steady_ns,
                                                        .to_ns = at(10).steady_ns,
                                                        .seconds_left = 600,
                                                        .limit = "the limit of 9",
                                                        .evidence = "Rose.",
                                                        .advice = "Join them.",
                                                        .next_step = "clrwatch dump 42"};
    render();
    const char *const parts[] = {"3.0 threads/s", "the limit of 9", "10 min",
                                 "Rose.",         "Join them.",     "clrwatch dump 42"};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        expect_part(between("<article>", "</article>"), parts[i]);
    expect_text(between("<figure id=\"", "\""), "threads");
    expect_part(between("<figure", "</figure>"), "\"span\" x=\"20.00%\" width=\"80.00%\"");
}

Test(html, breaks_a_line_at_a_gap_but_not_at_a_late_sample) {
    const double seconds[] = {0, 1, 2, 4, 5, 6, 12, 18, 19, 20};
    for (size_t i = 0; i < ARRAY_LEN(seconds); i++)
        add_vital(VITAL_THREADS, seconds[i], 10);
    render();
    expect_text(between("\"line\" d=\"", "\""),
                "M0,0 500,0 1000,0 2000,0 2500,0 3000,0M6000,0M9000,0 9500,0 10000,0");
}

Test(html, keeps_a_peak_of_one_second_in_a_day) {
    for (int second = 0; second < 86400; second++)
        add_vital(VITAL_RSS, second, second == 9000 ? 600e6 : 60e6);
    render();
    cr_expect_eq(count_of(between("\"band\" d=\"", "\""), ",0 "), 1);
    cr_expect_eq(count_of(between("\"line\" d=\"", "\""), "M"), 1);
}

Test(html, draws_the_gcs_limit_on_the_heap) {
    add_vital(VITAL_HEAP_LIMIT, 1, 1e9);
    add_vital(VITAL_HEAP, 1, 1e6);
    expect_part(render(), "The GC's limit, 1 GB, is far above");
    add_vital(VITAL_HEAP, 2, 8e8);
    cr_expect_eq(count_of(render(), "<g class=\"gc-limit\">"), 1);
}

Test(html, draws_the_limit_only_when_it_is_near) {
    add_vital(VITAL_LIMIT, 1, 1e9);
    add_vital(VITAL_RSS, 1, 100e6);
    expect_part(render(), "The limit, 1 GB, is far above");
    cr_expect_eq(count_of(page.data, "<g class=\"limit\">"), 0);
    add_vital(VITAL_RSS, 2, 600e6);
    cr_expect_eq(count_of(render(), "<g class=\"limit\">"), 1);
}

Test(html, zooms_in_on_the_address_space_and_says_so) {
    add_vital(VITAL_VIRTUAL, 1, 274e9);
    add_vital(VITAL_VIRTUAL, 2, 275e9);
    expect_part(render(), "does not start at zero");
    expect_text(between("\"line\" d=\"", "\""), "M5000,100000 10000,0");
}

Test(html, gives_the_memory_map_with_its_caveat) {
    add_vital(VITAL_HEAP_COMMITTED, 1, 30e6);
    feed.on_map(past, &(memory_map){.bytes = {NAN, 10e6, 1e6, 49e6, 40e6}}, at(1));
    render();
    expect_part(between("\"latest-map\"", "</figure>"), "GC heap</th><td>30 MB</td><td>30%");
    expect_part(excerpt.data, "what the GC has committed");
}

Test(html, keeps_foreign_text_as_text) {
    feed.on_target(past, &(target_label){42, HOSTILE, HOSTILE, 0, NULL}, at(0));
    add_mark(EVENT_CAPTURED, at(1), HOSTILE, HOSTILE);
    content.file = content.remarks[content.remark_count++] = HOSTILE;
    cr_expect_eq(count_of(render(), "<img"), 0);
    cr_expect_eq(count_of(page.data, "&lt;img src=x"), 7);
    cr_expect_null(strchr(page.data, '\x1b'));
}

Test(html, stays_small_for_ten_noisy_days) {
    seeded random = {1};
    for (int second = 0; second < 864000; second += 60) {
        double values[VITAL_COUNT];
        for (vital_id id = 0; id < VITAL_COUNT; id++)
            values[id] = (double)seeded_below(&random, 1000000000);
        feed.on_vitals(past, values, at(second), true);
        memory_map map = {.found_gc_heap = true};
        memcpy(map.bytes, values, sizeof map.bytes);
        feed.on_map(past, &map, at(second));
        add_collection((uint32_t)(second / 60 % 3), second, values[0]);
        if (second % 3600 == 0)
            add_mark(EVENT_FIRED, at(second), "heap > 1GB", NULL);
    }
    cr_expect_eq(count_of(render(), "<figure"), 14);
    cr_expect_lt(page.size, 500000, "it has %zu bytes", page.size);
    expect_part(between("\"collections\"", "</figure>"), "Gen 2</th><td>4,800<");
    expect_part(excerpt.data, "Gen 0 and 1</th><td>9,600<");
}

Test(html, is_sound_for_any_values_and_times) {
    const double odd[] = {0, -1, 7, 1e9, 1e308, -1e308, 5e-324, NAN, INFINITY, -INFINITY};
    const int64_t times[] = {0, 1, -1, NS_PER_S, INT64_MAX, INT64_MIN, NEW_YEAR_MS};
    seeded random = {1};
#define ANY(array) (array)[seeded_below(&random, ARRAY_LEN(array))]
    for (int round = 0; round < 300; round++) {
        feed.on_target(past, &(target_label){1, "", "", 0, NULL}, (moment){ANY(times), ANY(times)});
        for (size_t left = seeded_below(&random, 5); left > 0; left--) {
            moment time = {ANY(times), ANY(times)};
            double values[VITAL_COUNT];
            for (vital_id id = 0; id < VITAL_COUNT; id++)
                values[id] = ANY(odd);
            feed.on_vitals(past, values, time, true);
            memory_map map = {.found_gc_heap = round % 2};
            memcpy(map.bytes, values, sizeof map.bytes);
            feed.on_map(past, &map, time);
            add_collection((uint32_t)seeded_below(&random, 5), 1, ANY(odd));
            add_mark(EVENT_FIRED, time, NULL, NULL);
        }
        judged.finding_count = 1;
        judged.findings[0] = (finding){.kind = (finding_kind)(round % KIND_STEADY),
                                       .rate = ANY(odd),
                                       .from_ns = ANY(times),
                                       .to_ns = ANY(times),
                                       .seconds_left = ANY(odd)};
        render();
        const char *body = between("<body>", "<script>");
        const char *wrong = strstr(body, "nan") ? strstr(body, "nan") : strstr(body, "inf");
        if (wrong)
            cr_assert_fail("round %d: %.80s", round, wrong - 40);
    }
}
