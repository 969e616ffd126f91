#include "counters/recording/decoder.h"
#include "counters/recording/encoder.h"
#include "output/event_text.h"

#include <criterion/criterion.h>

typedef struct {
    recording_decoder *decoder;
    stream played;
} player;

static void play(void *context, const recording_record *record) {
    player *self = context;
    cr_assert_null(recording_decoder_play(self->decoder, record->body, &self->played));
}

static void describe(void *context, const stream_event *event) {
    event_describe(context, event);
    buffer_add_char(context, '\n');
}

Test(recorded_snapshots, keep_their_kind_their_shortfall_and_their_growth) {
    buffer text = {0};
    static const recording_header header;
    player self = {.decoder = recording_decoder_new(&header)};
    stream_subscribe(&self.played, (observer){.context = &text, .on_event = describe});
    recording_encoder *encoder = recording_encoder_new(play, &self);
    stream live = {0};
    stream_subscribe(&live, recording_encoder_observer(encoder));
    moment now = {NS_PER_S, 1000};
    stream_target(&live, (target_label){1, "Shop", "8.0.1", 0, NULL}, now);

    heap_growth growth = {2, {{"Order", 2000, 64000}, {"byte[]", -1, 1000}}};
    stream_event event = {.kind = EVENT_CAPTURED,
                          .time = now,
                          .rule = "r",
                          .path = "p",
                          .bytes = 1000,
                          .pause_ms = 3,
                          .capture = CAPTURE_OF_HEAP,
                          .growth = &growth};
    stream_emit(&live, event);
    event.growth = NULL;
    event.reason = "why";
    stream_emit(&live, event);
    event.kind = EVENT_SKIPPED;
    stream_emit(&live, event);
    recording_encoder_drain(encoder);

    cr_assert_str_eq(
        buffer_text(&text),
        "captured the snapshot p (1 kB; the target paused for 3 ms); since the baseline: Order +64 "
        "kB (+2,000), byte[] +1 kB (-1)\n"
        "captured the snapshot p (1 kB; the target paused for 3 ms); it is incomplete: why\n"
        "skipped the snapshot for 'r': why\n");
    recording_encoder_free(encoder);
    recording_decoder_free(self.decoder);
    buffer_free(&text);
}
