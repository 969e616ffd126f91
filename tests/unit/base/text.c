#include "base/text.h"

#include "base/format.h"
#include "base/json.h"
#include "base/utf16.h"
#include "support/expect.h"
#include "support/seeded.h"

#include <jansson.h>

Test(text, spells_out_what_a_terminal_would_act_on) {
    buffer out = {0};
    text_add_printable(&out, "a\x1b[2J\n\xc2\x9b\xff\xe6\x97\xa5");
    text_add_printable(&out, (const char[]){'\xe2', '\x80', '\xae', 0});
    expect_text(out.data, "a\\x1b[2J\\x0a\\x9b\xef\xbf\xbd\xe6\x97\xa5\\u202e");
    buffer_free(&out);
}

Test(text, every_character_survives_utf16) {
    buffer text = {0};
    buffer units = {0};
    for (uint32_t codepoint = 1; codepoint <= 0x10ffff; codepoint += 7)
        if (codepoint < 0xd800 || codepoint > 0xdfff)
            text_add_codepoint(&text, codepoint);
    utf16_encode(&units, text.data);
    char *back = utf16_to_text(buffer_span(&units));
    cr_expect_eq(strcmp(back, text.data), 0);
    free(back);
    buffer_free(&text);
    buffer_free(&units);
}

Test(text, utf16_equals_only_the_whole_of_an_ascii_text) {
    span units = {(const uint8_t *)"a\0b\0\xe9\0", 4};
    cr_expect(utf16_equals(units, "ab") && utf16_equals((span){0}, ""));
    cr_expect_not(utf16_equals(units, "a") || utf16_equals(units, "abc") ||
                  utf16_equals(units, "aB") || utf16_equals((span){units.data, 3}, "ab"));
    cr_expect_not(utf16_equals((span){units.data, 6}, "ab\xe9"));
    cr_expect_not(utf16_equals((span){(const uint8_t *)"a\1", 2}, "a"));
}

Test(text, any_bytes_become_valid_text_and_valid_json) {
    seeded random = {2};
    for (int round = 0; round < 3000; round++) {
        buffer bytes = {0};
        buffer json = {0};
        for (size_t count = seeded_below(&random, 12); count; count--)
            buffer_add_char(&bytes, (char)(round % 2 ? seeded_next(&random) >> 32
                                                     : 0xd8 + seeded_below(&random, 8)));
        char *decoded = utf16_to_text(buffer_span(&bytes));
        json_add_text(&json, buffer_text(&bytes));
        json_t *parsed = json_loads(json.data, JSON_DECODE_ANY, NULL);
        if (!text_is_utf8(decoded) || !parsed || strchr(json.data, '\x1b'))
            cr_assert_fail("round %d", round);
        json_decref(parsed);
        free(decoded);
        buffer_free(&bytes);
        buffer_free(&json);
    }
}

Test(format, exact_numbers_read_back_the_same) {
    expect_text(format_exact(20997208).text, "20997208");
    expect_text(format_exact(0.1).text, "0.1");
    expect_text(format_exact(0).text, "0");
    expect_text(format_exact(-0.0).text, "0");
    expect_text(format_exact(-7).text, "-7");
    expect_text(format_exact(100).text, "100");
    expect_text(format_exact(-999999999999990).text, "-999999999999990");
    seeded random = {3};
    for (int round = 0; round < 5000; round++) {
        uint64_t bits = seeded_next(&random);
        double value = 0;
        memcpy(&value, &bits, sizeof value);
        if (isfinite(value) && strtod(format_exact(value).text, NULL) != value)
            cr_assert_fail("%a", value);
    }
}

static void check_against_printf(double value) {
    char wanted[32];
    int precision = 15;
    do
        snprintf(wanted, sizeof wanted, "%.*g", precision++, value);
    while (strtod(wanted, NULL) != value);
    if (strcmp(format_exact(value).text, wanted) != 0)
        cr_assert_fail("%a gave %s, not %s", value, format_exact(value).text, wanted);
}

static void check_neighbours(double value) {
    check_against_printf(nextafter(value, 0));
    check_against_printf(value);
    check_against_printf(-nextafter(value, INFINITY));
}

Test(format, fractions_are_as_printf_gives_them) {
    for (int power = -20; power < 55; power++)
        check_neighbours(ldexp(1, power));
    for (int power = -6; power < 17; power++)
        check_neighbours(pow(10, power));
    seeded random = {4};
    for (int round = 0; round < 5000; round++) {
        double mantissa = (double)(seeded_next(&random) >> 11 | 1ULL << 52);
        check_neighbours(ldexp(mantissa, -(int)(seeded_next(&random) % 72)));
        check_neighbours((double)(seeded_next(&random) % 1000000 + 1) / pow(10, round % 10));
    }
}

Test(format, groups_rounds_and_stamps) {
    expect_text(format_grouped(8634016).text, "8,634,016");
    expect_text(format_grouped(-1000.6344).text, "-1,000.634");
    expect_text(format_grouped(999.9999).text, "1,000");
    expect_text(format_grouped(-0.0001).text, "0");
    expect_text(format_size(999600).text, "1 MB");
    expect_text(format_size(1254000000).text, "1.25 GB");
    expect_text(format_time_iso(1769851800050).text, "2026-01-31T09:30:00.050Z");
    expect_text(format_time_compact(1769851800050).text, "20260131T093000Z");
}
