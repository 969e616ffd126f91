#include "base/units.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char digits[] = "0123456789";

/* Text pasted from documents carries no-break spaces between a number and its unit. */
static const char *skip_spaces(const char *text) {
    for (;;) {
        if (*text == ' ' || *text == '\t')
            text++;
        else if (strncmp(text, "\xc2\xa0", 2) == 0)
            text += 2;
        else if (strncmp(text, "\xe2\x80\xaf", 3) == 0)
            text += 3;
        else
            return text;
    }
}

bool units_scan_number(const char **text, double *value, error *err) {
    const char *start = skip_spaces(*text);
    char *end = NULL;
    *value = strtod(start, &end);
    size_t length = (size_t)(end - start);
    /* strtod also takes hexadecimal, "inf" and "nan". */
    if (length == 0 || strspn(start, "0123456789+-.eE") < length || !isfinite(*value))
        return fail(err, ERROR_USAGE, "'%s' is not a number", start);
    if (end[0] == ',' && isdigit((unsigned char)end[1]))
        return fail(err, ERROR_USAGE, "the comma in '%s' could mean decimals or thousands",
                    start) ||
               with_remedy(err, "write decimals with a point and thousands with nothing: 1.5, "
                                "1500");
    *text = skip_spaces(end);
    return true;
}

double units_size_factor(const char *unit) {
    static const char prefixes[] = "kmgt";
    if (strcasecmp(unit, "b") == 0)
        return 1;
    const char *prefix = unit[0] ? strchr(prefixes, tolower((unsigned char)unit[0])) : NULL;
    if (!prefix)
        return 0;
    bool binary = tolower((unsigned char)unit[1]) == 'i';
    const char *rest = unit + (binary ? 2 : 1);
    if (*rest && strcasecmp(rest, "b") != 0)
        return 0;
    return pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
}

bool units_parse_size(const char *text, double *bytes, error *err) {
    const char *unit = text;
    double number = 0;
    if (!units_scan_number(&unit, &number, err))
        return false;
    if (number < 0)
        return fail(err, ERROR_USAGE, "the size '%s' is negative", text);
    if (!*unit && number != 0)
        return fail(err, ERROR_USAGE, "the size '%s' has no unit", text) ||
               with_remedy(err, "add one, such as %gMB or %gB", number, number);
    double factor = *unit ? units_size_factor(unit) : 1;
    if (factor == 0)
        return fail(err, ERROR_USAGE, "'%s' is not a unit of size", unit) ||
               with_remedy(err, "use B, kB, MB, GB, TB or KiB, MiB, GiB, TiB");
    *bytes = number * factor;
    return *bytes < UNITS_MAX_BYTES || fail(err, ERROR_USAGE, "the size '%s' is too large", text);
}

/* hh:mm:ss or dd:hh:mm:ss. Two parts could be hh:mm or mm:ss, so they are refused. */
static bool parse_clock_duration(const char *text, double *seconds, error *err) {
    double parts[4] = {0};
    size_t count = 0;
    const char *at = text;
    for (; count < ARRAY_LEN(parts) && isdigit((unsigned char)*at); at++) {
        parts[count++] = strtod(at, NULL);
        at += strspn(at, digits);
        if (*at != ':' || !at[1])
            break;
    }
    if (*at || count < 3 || parts[count - 1] >= 60 || parts[count - 2] >= 60)
        return fail(err, ERROR_USAGE, "'%s' is neither hh:mm:ss nor dd:hh:mm:ss", text);
    *seconds = parts[count - 1] + 60 * parts[count - 2] + 3600 * parts[count - 3] +
               (count == 4 ? 86400 * parts[0] : 0);
    return true;
}

static bool parse_unit_duration(const char *text, double *seconds, error *err) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},   {"ms", 0.001}, {"s", 1},    {"sec", 1},
                 {"m", 60}, {"min", 60},   {"h", 3600}, {"d", 86400}};
    const char *unit = text;
    double number = 0;
    if (!units_scan_number(&unit, &number, err))
        return false;
    if (number < 0)
        return fail(err, ERROR_USAGE, "the duration '%s' is negative", text);
    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        if (strcasecmp(unit, units[i].name) == 0) {
            *seconds = number * units[i].seconds;
            return true;
        }
    }
    return fail(err, ERROR_USAGE, "'%s' is not a unit of time", unit) ||
           with_remedy(err, "write a duration like 90, 250ms, 90s, 5m, 2h, 1d or hh:mm:ss");
}

bool units_parse_duration(const char *text, double *seconds, error *err) {
    if (!(strchr(text, ':') ? parse_clock_duration(skip_spaces(text), seconds, err)
                            : parse_unit_duration(text, seconds, err)))
        return false;
    return *seconds <= DURATION_MAX_DAYS * 86400.0 ||
           fail(err, ERROR_USAGE, "the duration '%s' is over %d days", text, DURATION_MAX_DAYS);
}

bool units_parse_count(const char *text, int64_t least, int64_t most, int64_t *count, error *err) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (end == text || *skip_spaces(end) || errno || *count < least || *count > most)
        return fail(err, ERROR_USAGE, "'%s' is not a whole number from %" PRId64 " to %" PRId64,
                    text, least, most);
    return true;
}
