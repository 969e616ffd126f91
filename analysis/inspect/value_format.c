#include "analysis/inspect/value_format.h"

#include "base/format.h"
#include "base/utf16.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TICKS_MASK (UINT64_MAX >> 2)
#define KIND_UTC 1
#define SECONDS_BEFORE_1970 INT64_C(62135596800)
#define SYMBOL_FOR_NULL "\xe2\x90\x80"

static void add_clock(buffer *out, uint64_t ticks) {
    unsigned seconds = (unsigned)(ticks % TICKS_PER_DAY / TICKS_PER_SECOND);
    buffer_printf(out, "%02u:%02u:%02u", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (ticks % TICKS_PER_SECOND == 0)
        return;
    buffer_printf(out, ".%07u", (unsigned)(ticks % TICKS_PER_SECOND));
    while (out->data[out->size - 1] == '0')
        buffer_truncate(out, out->size - 1);
}

void value_add_date_time(buffer *out, uint64_t bits) {
    time_t seconds = (time_t)((bits & TICKS_MASK) / TICKS_PER_SECOND) - SECONDS_BEFORE_1970;
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    buffer_printf(out, "%04d-%02d-%02dT", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    add_clock(out, bits & TICKS_MASK);
    buffer_add_text(out, bits >> 62 == KIND_UTC ? "Z" : "");
}

void value_add_date_time_offset(buffer *out, uint64_t utc_bits, int16_t minutes) {
    value_add_date_time(out, (utc_bits + (uint64_t)(TICKS_PER_SECOND * 60 * minutes)) & TICKS_MASK);
    buffer_printf(out, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                  abs(minutes) % 60);
}

void value_add_time_span(buffer *out, int64_t ticks) {
    uint64_t size = ticks < 0 ? 0 - (uint64_t)ticks : (uint64_t)ticks;
    buffer_add_text(out, ticks < 0 ? "-" : "");
    if (size >= TICKS_PER_DAY)
        buffer_printf(out, "%" PRIu64 ".", size / TICKS_PER_DAY);
    add_clock(out, size);
}

void value_add_guid(buffer *out, const uint8_t bytes[16]) {
    static const uint8_t order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < 16; i++)
        buffer_printf(out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[order[i]]);
}

/* Its words are the sign and scale, then the high, low and middle parts of a number of 96 bits. */
void value_add_decimal(buffer *out, const uint8_t bytes[16]) {
    uint32_t words[4];
    memcpy(words, bytes, sizeof words);
    uint32_t parts[3] = {words[1], words[3], words[2]};
    size_t scale = bytes[2], count = 0;
    char digits[UINT8_MAX + 1];
    while (count <= scale || (parts[0] | parts[1] | parts[2])) {
        uint64_t rest = 0;
        for (int i = 0; i < 3; i++) {
            rest = rest << 32 | parts[i];
            parts[i] = (uint32_t)(rest / 10);
            rest %= 10;
        }
        digits[count++] = (char)('0' + rest);
    }
    buffer_add_text(out, words[0] >> 31 ? "-" : "");
    for (; count > 0; count--)
        buffer_printf(out, "%s%c", count == scale ? "." : "", digits[count - 1]);
}

void value_add_real(buffer *out, double value, bool is_single) {
    if (!isfinite(value)) {
        buffer_add_text(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    for (int digits = 1; is_single && digits <= 9; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == (float)value) {
            value = strtod(text, NULL);
            break;
        }
    }
    buffer_add_text(out, format_exact(value).text);
}

void value_add_units(buffer *out, span units) {
    size_t start = 0;
    for (size_t at = 0; at + 1 < units.size; at += 2) {
        if (units.data[at] | units.data[at + 1])
            continue;
        utf16_decode(out, (span){units.data + start, at - start});
        buffer_add_text(out, SYMBOL_FOR_NULL);
        start = at + 2;
    }
    if (start < units.size)
        utf16_decode(out, (span){units.data + start, units.size - start});
}
