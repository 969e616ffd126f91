#include "base/format.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Most of a log is such numbers, and printf would be most of the work of a row. */
static short_text format_whole(int64_t value) {
    short_text out = {{value < 0 ? '-' : '0'}};
    char *end = out.text + (value < 0);
    for (int64_t rest = value / 10; rest; rest /= 10)
        end++;
    for (int64_t rest = llabs(value); rest; rest /= 10)
        *end-- = (char)('0' + rest % 10);
    return out;
}

/* For a value that is not whole, from 1e-4 (below which printf uses an exponent) to 1e15: the
 * fewest decimals that read back as it. There are at most 20, so 128 bits hold the products
 * exactly. The gap below a power of two is half as wide, but those in range come out exact. */
static short_text format_fraction(double value) {
    __extension__ typedef unsigned __int128 wide;
    int exponent = 0;
    wide scaled = (uint64_t)(frexp(fabs(value), &exponent) * 0x1p53);
    int shift = DBL_MANT_DIG - exponent;
    wide digits, miss, step = 1; /* from one double to the next, in the scale of `scaled` */
    size_t decimals = 0;
    do {
        scaled *= 10;
        step *= 10;
        decimals++;
        wide just_under_half = ((wide)1 << (shift - 1)) - 1;
        digits = (scaled + just_under_half + (scaled >> shift & 1)) >> shift; /* ties go to even */
        miss = digits << shift > scaled ? (digits << shift) - scaled : scaled - (digits << shift);
    } while (2 * miss >= step);

    short_text out = {{'-'}};
    char *start = out.text + (value < 0);
    size_t point = fabs(value) < 1 ? 1 : strlen(format_whole((int64_t)fabs(value)).text);
    uint64_t rest = (uint64_t)digits;
    for (size_t i = point + decimals; i-- > 0; rest /= 10)
        start[i + (i >= point)] = (char)('0' + rest % 10);
    start[point] = '.';
    return out;
}

short_text format_exact(double value) {
    short_text out;
    if (fabs(value) < 1e15 && value == floor(value))
        return format_whole((int64_t)value);
    if (fabs(value) < 1e15 && fabs(value) >= 1e-4)
        return format_fraction(value);
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(out.text, sizeof out.text, "%.*g", precision, value);
        if (precision == 17 || strtod(out.text, NULL) == value)
            break;
    }
    return out;
}

short_text format_grouped(double value) {
    short_text out;
    if (!(fabs(value) < 1e18)) {
        snprintf(out.text, sizeof out.text, "%.3e", value);
        return out;
    }
    char plain[32];
    size_t length = (size_t)snprintf(plain, sizeof plain, "%.3f", fabs(value));
    size_t whole = length - 4;
    while (length > whole && strchr("0.", plain[length - 1]))
        length--;
    char *at = out.text;
    if (value <= -0.0005)
        *at++ = '-';
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && i < whole && (whole - i) % 3 == 0)
            *at++ = ',';
        *at++ = plain[i];
    }
    *at = '\0';
    return out;
}

short_text format_size(double bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 999.5 && unit + 1 < ARRAY_LEN(units); unit++)
        bytes /= 1000;
    short_text out;
    snprintf(out.text, sizeof out.text, "%.3g %s", bytes, units[unit]);
    return out;
}

static struct tm split_utc(int64_t unix_ms) {
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    return parts;
}

short_text format_time_iso(int64_t unix_ms) {
    struct tm parts = split_utc(unix_ms);
    short_text out;
    size_t length = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out.text + length, sizeof out.text - length, ".%03dZ", abs((int)(unix_ms % 1000)));
    return out;
}

short_text format_time_compact(int64_t unix_ms) {
    struct tm parts = split_utc(unix_ms);
    short_text out = {""};
    strftime(out.text, sizeof out.text, "%Y%m%dT%H%M%SZ", &parts);
    return out;
}

short_text format_time_dotnet(int64_t unix_ms) {
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    short_text out = {""};
    strftime(out.text, sizeof out.text, "%m/%d/%Y %H:%M:%S", &parts);
    return out;
}

short_text format_duration(double seconds) {
    static const struct {
        double below_s, unit_s;
        const char *unit;
    } scales[] = {{0.9995, 0.001, "ms"},
                  {119.5, 1, "s"},
                  {7170, 60, "min"},
                  {171000, 3600, "h"},
                  {730 * 86400.0, 86400, "days"},
                  {INFINITY, 365.25 * 86400, "years"}};
    size_t scale = 0;
    while (scale < 5 && !(seconds < scales[scale].below_s))
        scale++;
    double amount = fmin(fmax(seconds, 0) / scales[scale].unit_s, 1e15);
    amount = amount < 10 ? round(amount * 10) / 10 : round(amount);
    short_text out;
    snprintf(out.text, sizeof out.text, "%.30s %s", format_grouped(amount).text,
             scales[scale].unit);
    return out;
}

short_text format_change(short_text (*amount)(double), double change) {
    short_text out;
    snprintf(out.text, sizeof out.text, "%s%.40s", change > 0 ? "+" : "", amount(change).text);
    return out;
}
