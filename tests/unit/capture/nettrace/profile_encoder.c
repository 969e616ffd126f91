#include "capture/nettrace/profile_encoder.h"
#include "analysis/profile/profile_builder.h"
#include "base/memory.h"
#include "capture/nettrace/profile_decoder.h"
#include "output/profile_report.h"
#include "support/expect.h"

#include <zlib.h>

/* With enough stacks to fill several blocks. */
static profile *native_profile(profile_kind kind) {
    profile *made = must_alloc(sizeof *made);
    *made = (profile){.kind = kind,
                      .seconds = 2.5,
                      .sample_s = 0.002,
                      .lost_events = 7,
                      .remarks = must_strdup("One \x1b.\nTwo.\n")};
    profile_builder *builder = profile_builder_new(made);
    uint32_t frames[] = {profile_builder_frame(builder, "malloc", "libc.so.6", 0, 0),
                         profile_builder_frame(builder, "Interop.Sys.Malloc", NULL, 0, 0),
                         profile_builder_frame(builder, "Shop.Cart.Fill", NULL, 0, 12), 0};
    made->frames[frames[2]].file = must_strdup("Cart.cs");
    for (int i = 1; i <= 2000; i++) {
        frames[3] = profile_builder_frame(builder, format_exact(i).text, NULL, 0, 0);
        profile_builder_add_stack(builder, frames, ARRAY_LEN(frames), NO_FRAME, 1 + i % 3);
    }
    profile_builder_finish(builder);
    return made;
}

static profile *stored_and_read(const profile *made) {
    buffer bytes = {0};
    profile_encode_nettrace(&bytes, made);
    nettrace *reader = nettrace_new();
    nettrace_keep_stacks(reader);
    nettrace_feed(reader, buffer_span(&bytes));
    profile_decoder *decoder = profile_decoder_new((profile_options){.kind = PROFILE_ANY});
    nettrace_event event;
    nettrace_status status;
    while ((status = nettrace_next(reader, &event, &(error){0})) == NETTRACE_EVENT)
        profile_decoder_add(decoder, &event, 8);
    cr_expect(status == NETTRACE_END && nettrace_lost_events(reader) == 0);
    nettrace_free(reader);
    buffer_free(&bytes);
    return profile_decoder_finish(decoder, 0, true);
}

Test(profile_encoder, a_stored_profile_gives_the_same_in_each_format) {
    void (*const writers[])(buffer *, const profile_report *) = {
        profile_add_text, profile_add_folded, profile_add_speedscope, profile_add_svg,
        profile_add_pprof};
    for (profile_kind kind = PROFILE_NATIVE_CPU; kind <= PROFILE_NATIVE_ALLOC; kind++) {
        profile *made = native_profile(kind);
        profile *read = stored_and_read(made);
        cr_expect(read->kind == kind && read->lost_events == 7);
        for (size_t i = 0; i < ARRAY_LEN(writers); i++) {
            buffer before = {0};
            buffer after = {0};
            writers[i](&before, &(profile_report){.found = made, .subject = "Shop"});
            writers[i](&after, &(profile_report){.found = read, .subject = "Shop"});
            cr_expect(before.size == after.size && memcmp(before.data, after.data, after.size) == 0,
                      "format %zu", i);
            buffer_free(&before);
            buffer_free(&after);
        }
        profile_free(made);
        profile_free(read);
    }
}

Test(native_profile, text_leads_with_the_apps_own_method) {
    profile *made = native_profile(PROFILE_NATIVE_ALLOC);
    buffer text = {0};
    profile_add_text(&text, &(profile_report){.found = made, .subject = "Shop"});
    const char *blamed = strstr(text.data, "Shop.Cart.Fill");
    cr_expect(blamed && blamed < strstr(text.data, "malloc [libc.so.6]") &&
              strstr(text.data, "100.0%") < blamed);
    cr_expect(strstr(text.data, "\nOne \\x1b.\nTwo.\n"));
    buffer_free(&text);
    profile_free(made);
}

Test(native_profile, pprof_is_gzipped_and_has_files_and_lines) {
    static char plain[1 << 20];
    profile *made = native_profile(PROFILE_NATIVE_CPU);
    buffer zipped = {0};
    profile_add_pprof(&zipped, &(profile_report){.found = made, .subject = "Shop"});
    z_stream zip = {.next_in = (Bytef *)zipped.data,
                    .avail_in = (uInt)zipped.size,
                    .next_out = (Bytef *)plain,
                    .avail_out = sizeof plain};
    cr_assert(inflateInit2(&zip, MAX_WBITS + 16) == Z_OK &&
              inflate(&zip, Z_FINISH) == Z_STREAM_END);
    cr_expect(memcmp(plain, "\x32\0", 2) == 0); /* the empty string comes first */
    cr_expect(memmem(plain, zip.total_out, "\x32\7Cart.cs", 9));
    cr_expect(memmem(plain, zip.total_out, "\x22\4\x08\4\x10\x0c", 6)); /* function 4, line 12 */
    inflateEnd(&zip);
    buffer_free(&zipped);
    profile_free(made);
}
