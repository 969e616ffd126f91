#include "counters/history.h"
#include "counters/recording/recent.h"
#include "counters/recording/rig.h"
#include "counters/recording/thinning.h"
#include "support/expect.h"

static void check_plays_as_given(rig *made) {
    buffer played = {0};
    error failure = {0};
    rig_close(made);
    recording_status status = play_bytes(buffer_span(&made->file), transcriber(&played), &failure);
    cr_expect(status == RECORDING_END, "%s", failure.cause);
    size_t same = 0;
    while (same < played.size && played.data[same] == made->calls.data[same])
        same++;
    cr_expect(same == made->calls.size && same == played.size, "'%.100s' is not '%.100s'",
              buffer_text(&played) + same, made->calls.data + same);
    buffer_free(&played);
    rig_free(made);
}

Test(recording, plays_the_calls_that_it_was_given_also_across_restarts) {
    seeded random = {5};
    rig made;
    rig_start(&made);
    for (int second = 0; second < 1500; second++) {
        rig_add_second(&made, &random);
        if (!seeded_below(&random, 20))
            recording_encoder_restart(made.encoder);
    }
    check_plays_as_given(&made);
}

static void count_sample(void *context, const sample *taken) {
    size_t *count = context;
    *count += taken->value == (double)(*count % 20000);
}

Test(recording, splits_a_tick_of_many_series_and_cuts_long_texts) {
    rig made;
    rig_start(&made);
    made.in.count = 1;
    buffer text = {0};
    for (int i = 0; i < 40000; i++) {
        buffer_truncate(&text, 0);
        buffer_printf(&text, "%d", i % 20000);
        buffer_add_repeated(&text, 'x', i % 1000 ? 0 : SERIES_MAX_TEXT - 100);
        series wanted = {.source = SOURCE_METER, .name = "n", .tags = text.data};
        sample taken = sample_of_level(series_intern(made.table, &wanted), made.now, i % 20000);
        stream_sample(&made.in, &taken);
    }
    buffer_add_repeated(&text, 'y', 100000);
    const char *y = text.data;
    stream_emit(
        &made.in,
        (stream_event){
            .kind = EVENT_FAILED, .rule = y, .unit = y, .path = y, .reason = y, .remedy = y});
    size_t count = 0;
    error failure;
    rig_close(&made);
    cr_expect(play_bytes(buffer_span(&made.file), (observer){&count, .on_sample = count_sample},
                         &failure) == RECORDING_END);
    cr_expect(count == 40000);
    buffer_free(&text);
    rig_free(&made);
}

static history *history_of(span file) {
    history *past = history_new(100000);
    error failure = {0};
    cr_expect(play_bytes(file, history_observer(past), &failure) == RECORDING_END, "%s",
              failure.cause);
    return past;
}

Test(recording, a_storm_keeps_to_the_budget_and_loses_no_extreme_and_no_rare_gen_2) {
    enum {
        SECONDS = 600,
        PER_SECOND = 750,
        GEN2_EVERY = 7 * PER_SECOND
    };
    seeded random = {6};
    rig made;
    rig_start(&made);
    made.in.count = 1;
    for (uint32_t n = 1; n <= SECONDS * PER_SECOND; n++) {
        double noise = (double)seeded_below(&random, 1000);
        gc_record gc = {.number = n,
                        .generation = n % GEN2_EVERY ? 0 : 2,
                        .end_ns = made.now.steady_ns + n % PER_SECOND,
                        .before = n == 400001 ? 9e9 : 2e6 + noise,
                        .after = n == 400100   ? 8e9
                                 : n == 400200 ? 7
                                               : 1e6 + noise};
        stream_collection(&made.in, &gc);
        if (n % PER_SECOND == 0)
            rig_tick(&made, 1e6);
    }
    rig_close(&made);
    history *past = history_of(buffer_span(&made.file));
    cr_expect(past->collection_count <=
              THINNING_COLLECTION_BURST + SECONDS * THINNING_COLLECTIONS_PER_S + 5);
    cr_expect(past->gc_before.most == 9e9 && past->gc_after.most == 8e9 &&
              past->gc_after.least == 7);
    cr_expect(past->gen2_after.count == SECONDS * PER_SECOND / GEN2_EVERY);
    for (size_t back = 1; history_collection(past, back); back++)
        cr_assert(history_collection(past, back)->number <
                  history_collection(past, back - 1)->number);
    history_free(past);
    rig_free(&made);
}

static void poll_rss(rig *made, double rss) {
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_RSS] = rss;
    rig_advance(made, NS_PER_MS);
    stream_vitals(&made->in, values, made->now, false);
}

Test(recording, keeps_the_polls_that_moved_and_the_one_that_fired_a_rule) {
    rig made;
    rig_start(&made);
    rig_tick(&made, 1000);
    poll_rss(&made, 1001);
    poll_rss(&made, 2000);
    poll_rss(&made, 2001);
    poll_rss(&made, 2002);
    stream_emit(&made.in, (stream_event){EVENT_FIRED, made.now, .rule = "r", .unit = "B"});
    rig_add_body(&made, RECORDING_END_BODY);
    history *past = history_of(buffer_span(&made.file));
    cr_expect(past->vitals[VITAL_RSS].count == 3 && past->vitals[VITAL_RSS].most == 2002);
    history_free(past);

    for (int i = 0; i < 3000; i++)
        poll_rss(&made, i % 2 ? 100 : 200);
    rig_tick(&made, 1000);
    rig_add_body(&made, RECORDING_END_BODY);
    past = history_of(buffer_span(&made.file));
    cr_expect(past->vitals[VITAL_RSS].count <= THINNING_POLL_BURST + 4);
    history_free(past);
    rig_free(&made);
}

static recent_past *start_recent(rig *made) {
    recent_past *recent = recent_new(&RIG_FACTS);
    rig_start(made);
    made->in = (stream){0};
    stream_subscribe(&made->in, recent_observer(recent));
    stream_target(&made->in, (target_label){42, "Shop", "8.0.1", 0, NULL}, made->now);
    return recent;
}

Test(recording, the_recent_past_is_the_last_ten_minutes) {
    rig made;
    recent_past *recent = start_recent(&made);
    for (int second = 1; second <= 2000; second++)
        rig_tick(&made, second);
    buffer file = {0};
    recent_encode(recent, &file);
    history *past = history_of(buffer_span(&file));
    const value_history *rss = &past->vitals[VITAL_RSS];
    cr_expect(past->pid == 42 && rss->latest == 2000 && rss->least == 2001 - (double)rss->count);
    cr_expect(rss->count > 600 && rss->count <= 625, "%zu", rss->count);
    history_free(past);
    buffer_free(&file);
    recent_free(recent);
    rig_free(&made);
}

Test(recording, the_recent_past_keeps_to_its_cap) {
    rig made;
    recent_past *recent = start_recent(&made);
    buffer text = {0};
    buffer_add_repeated(&text, 'x', 8000);
    for (int i = 0; i < 3000; i++)
        stream_emit(&made.in, (stream_event){EVENT_NOTE, made.now, .reason = text.data});
    rig_tick(&made, 7);
    buffer file = {0};
    recent_encode(recent, &file);
    cr_expect(file.size > RECENT_MAX_BYTES / 2 && file.size < RECENT_MAX_BYTES * 1.01);
    history *past = history_of(buffer_span(&file));
    cr_expect(past->vitals[VITAL_RSS].latest == 7);
    history_free(past);
    buffer_free(&file);
    buffer_free(&text);
    recent_free(recent);
    rig_free(&made);
}
