#include "counters/exceptions.h"

#include "base/text.h"
#include "base/utf16.h"
#include "counters/recording/decoder.h"
#include "counters/recording/encoder.h"
#include "output/event_text.h"
#include "support/expect.h"
#include "support/seeded.h"
#include "triggers/triggers.h"

Test(exceptions, a_type_is_known_by_its_last_whole_parts) {
    const char *type = "Shop.Cart+FullException`1[[System.Int32, System.Private.CoreLib]]";
    const char *const names[] = {"FullException", "cart.fullexception",
                                 "Shop.Cart+FullException`1"};
    const char *const others[] = {"Exception", "Cart", "Int32", "My.Shop.Cart.FullException"};
    for (size_t i = 0; i < 3; i++)
        cr_expect(exception_type_is(type, names[i]), "%s", names[i]);
    for (size_t i = 0; i < 4; i++)
        cr_expect_not(exception_type_is(type, others[i]), "%s", others[i]);
    cr_expect(exception_type_is("FullException", "Shop.Cart+FullException"));
    cr_expect_not(exception_type_is("", "A"));
}

Test(exceptions, a_damaged_event_gives_bounded_text) {
    seeded random = {15};
    for (size_t round = 0; round < 3000; round++) {
        buffer payload = {0};
        utf16_encode(&payload, "A.BException");
        buffer_add_u16(&payload, 0);
        for (size_t i = seeded_below(&random, 300); i > 0; i--)
            utf16_encode(&payload, "Größe");
        buffer_add_u16(&payload, 0);
        thrown_exception thrown;
        cr_assert(exception_decode(buffer_span(&payload), &thrown));
        seeded_damage(&random, &payload);
        exception_decode(buffer_span(&payload), &thrown);
        buffer json = {0};
        exception_add_json_members(&json, &thrown);
        cr_assert(text_is_utf8(json.data) && strlen(thrown.message) < sizeof thrown.message);
        buffer_free(&json);
        buffer_free(&payload);
    }
}

Test(exceptions, any_rule_is_one_type_or_an_error_with_a_position) {
    const char *const pieces[] = {" ", "A", "b", ".",     "+",    "`1",
                                  "*", ">", "5", " for ", "\xff", NULL};
    seeded random = {16};
    buffer tail = {0};
    rule parsed;
    error err;
    int accepted = 0;
    for (size_t round = 0; round < 5000; round++) {
        char text[128];
        seeded_join(&random, &tail, pieces, 4);
        snprintf(text, sizeof text, "exception %s", buffer_text(&tail));
        bool ok = rule_parse(text, CAPTURE_OF_DUMP, &parsed, &err);
        if (ok ? !exception_type_is(parsed.exception, parsed.exception) ||
                     strpbrk(parsed.exception, " *>")
               : !strstr(err.cause, "position"))
            cr_assert_fail("'%s'", text);
        accepted += ok;
        rule_free(&parsed);
    }
    cr_expect_gt(accepted, 50);
    buffer_free(&tail);
    const char *const others[] = {"exceptions > 5", "Exception Stats[count] > 5"};
    for (size_t i = 0; i < 2; i++) {
        cr_expect(rule_parse(others[i], CAPTURE_OF_DUMP, &parsed, &err) && !parsed.exception);
        rule_free(&parsed);
    }
}

static void count_reading(void *context, const rule_reading *reading) {
    *(int *)context += reading->value > 0;
}

static int throw_at(triggers *set, int64_t second, bool is_final) {
    exception_report report = {.thrown.type = "A.B", .is_final = is_final};
    sample taken = exception_sample(&report, (moment){second * NS_PER_S, 0});
    triggers_observe(set, &taken);
    return report.demand;
}

Test(exceptions, a_method_is_asked_for_only_when_a_rule_would_fire) {
    rule parsed;
    error err;
    int fired = 0;
    cr_assert(rule_parse("exception B", CAPTURE_OF_DUMP, &parsed, &err));
    triggers *set = triggers_new(&(trigger_config){&parsed, 1, 2, 10, 1},
                                 (trigger_callbacks){&fired, count_reading, count_reading});
    for (int round = 0; round < 2; round++) {
        int64_t second = 1 + 10 * round;
        cr_expect(throw_at(set, second, false) == DEMAND_METHOD && fired == round);
        throw_at(set, second, true);
        cr_expect(fired == round + 1 && triggers_capture_is_due(set, CAPTURE_OF_DUMP));
        triggers_begin_capture(set, CAPTURE_OF_DUMP);
        triggers_end_capture(set, CAPTURE_TAKEN, second * NS_PER_S);
        cr_expect_eq(throw_at(set, second + 9, false), round ? DEMAND_NONE : DEMAND_MORE);
    }
    triggers_free(set);
    rule_free(&parsed);
}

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

Test(exceptions, a_recording_keeps_them_and_the_ending) {
    buffer text = {0};
    static const recording_header header;
    player self = {.decoder = recording_decoder_new(&header)};
    stream_subscribe(&self.played, (observer){.context = &text, .on_event = describe});
    recording_encoder *encoder = recording_encoder_new(play, &self);
    stream live = {0};
    stream_subscribe(&live, recording_encoder_observer(encoder));
    stream_target(&live, (target_label){1, "S", "", 0, NULL}, (moment){0});
    stream_emit(&live, (stream_event){.kind = EVENT_FIRED,
                                      .rule = "r",
                                      .unit = "",
                                      .exception = &(thrown_exception){"T", "a\nb", "M"}});
    const process_ending endings[] = {
        {0}, {ENDING_EXIT, 3, 0}, {ENDING_SIGNAL, 0, 40}, {ENDING_OOM_KILL, 0, 9}};
    for (size_t i = 0; i < 4; i++)
        stream_emit(&live, (stream_event){.kind = EVENT_EXITED, .ending = endings[i]});
    recording_encoder_drain(encoder);
    expect_part(buffer_text(&text),
                "fired 'r': T in M: a\\x0ab\nS (pid 1) exited\nS (pid 1) exited with code 3\n"
                "S (pid 1) exited on signal 40\nS (pid 1) exited: the kernel");
    recording_encoder_free(encoder);
    recording_decoder_free(self.decoder);
    buffer_free(&text);
}
