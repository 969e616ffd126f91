#include "analysis/inquiry.h"

#include "base/buffer.h"

#include <math.h>
#include <stdio.h>

/* The JIT, malloc's arenas and our own trace sessions move a quiet process by up to a megabyte. */
#define LEAST_BYTES 2e6
#define LEAST_SHARE 0.01
#define START_UP_NS (3 * NS_PER_S)

curve inquiry_curve(const inquiry *ask, const track *values) {
    return curve_of_track(values, ask->end_ns);
}

double inquiry_least_bytes(double level) {
    return fmax(LEAST_BYTES, LEAST_SHARE * level);
}

short_text inquiry_time(const inquiry *ask, int64_t time_ns) {
    return format_duration(fmax(round(ns_to_seconds(time_ns - ask->past->first.steady_ns)), 1));
}

double inquiry_rate_of(const inquiry *ask, finding_kind kind) {
    for (size_t i = 0; i < ask->result->finding_count; i++)
        if (ask->result->findings[i].kind == kind)
            return ask->result->findings[i].rate;
    return 0;
}

finding *inquiry_add(inquiry *ask, finding_kind kind, int64_t from_ns, int64_t to_ns, double rate) {
    verdict *result = ask->result;
    finding *found = kind < KIND_STEADY ? &result->findings[result->finding_count++]
                                        : &result->notes[result->note_count++];
    *found = (finding){
        .kind = kind, .rate = rate, .from_ns = from_ns, .to_ns = to_ns, .seconds_left = NAN};
    return found;
}

void finding_set_limit(finding *found, double seconds_left, const char *format, ...) {
    if (!isfinite(seconds_left) || fmax(seconds_left, 0) >= found->seconds_left)
        return;
    found->seconds_left = fmax(seconds_left, 0);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found->limit, sizeof found->limit, format, arguments);
    va_end(arguments);
}

void inquiry_set_memory_limit(const inquiry *ask, finding *found, double bytes_per_second) {
    const track *all = ask->past->vitals;
    double limit = track_latest(&all[VITAL_LIMIT]);
    double used = fmax(track_latest(&all[VITAL_CONTAINER]), track_latest(&all[VITAL_USED]));
    if (bytes_per_second > 0)
        finding_set_limit(found, (limit - used) / bytes_per_second, "the memory limit of %s",
                          format_size(limit).text);
}

__attribute__((format(printf, 3, 0))) static void append(char *out, size_t size, const char *format,
                                                         va_list arguments) {
    buffer text = {0};
    buffer_add_text(&text, out[0] ? " " : "");
    buffer_vprintf(&text, format, arguments);
    size_t used = strlen(out);
    if (used + text.size < size)
        memcpy(out + used, buffer_text(&text), text.size + 1);
    buffer_free(&text);
}

void text_append(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(out, size, format, arguments);
    va_end(arguments);
}

void inquiry_miss(inquiry *ask, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(ask->result->missing, sizeof ask->result->missing, format, arguments);
    va_end(arguments);
}

void inquiry_note_settled(inquiry *ask, const char *what, const char *amount, const trend *growth) {
    if (growth->has_stopped && growth->to_ns - ask->past->first.steady_ns > START_UP_NS)
        WRITE(ask->settled, "%s grew by %s until %s, and then held.", what, amount,
              inquiry_time(ask, growth->to_ns).text);
}
