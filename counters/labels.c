#include "counters/labels.h"

#include "base/format.h"
#include "base/memory.h"

#include <strings.h>

static bool counts_things(const series *measured) {
    return !measured->unit[0] ||
           (measured->source == SOURCE_EVENT_COUNTER && strcasecmp(measured->unit, "count") == 0);
}

void label_add_name(buffer *out, const series *measured, double interval_s) {
    buffer_add_text(out, measured->display_name);
    bool is_rate = measured->kind == SERIES_INCREASE && interval_s > 0;
    if (!is_rate && !measured->unit[0])
        return;
    buffer_add_text(out, " (");
    buffer_add_text(out, counts_things(measured) ? "Count" : measured->unit);
    if (is_rate)
        buffer_printf(out, " / %s sec", format_exact(interval_s).text);
    buffer_add_char(out, ')');
}

void label_add_tags(buffer *out, const series *measured) {
    const char *const parts[] = {measured->meter_tags, measured->instrument_tags, measured->tags};
    size_t start = out->size;
    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        if (parts[i][0] && out->size > start)
            buffer_add_char(out, ',');
        buffer_add_text(out, parts[i]);
    }
}

void label_add_unit_per_second(buffer *out, const series *measured) {
    if (measured->kind == SERIES_LEVEL)
        buffer_add_text(out, measured->unit);
    else
        buffer_printf(out, "%s/s", counts_things(measured) ? "1" : measured->unit);
}
