#include "counters/growth.h"

#include "base/json.h"

void growth_add_json_members(buffer *out, const char *shortfall, const heap_growth *growth) {
    json_add_key(out, "complete");
    buffer_add_text(out, shortfall ? "false" : "true");
    if (shortfall)
        json_text_member(out, "reason", shortfall);
    if (!growth)
        return;
    json_add_key(out, "growth");
    buffer_add_char(out, '[');
    for (size_t i = 0; i < growth->count; i++) {
        buffer_add_text(out, i ? ",{" : "{");
        json_text_member(out, "name", growth->types[i].name);
        json_number_member(out, "count_delta", (double)growth->types[i].count_delta);
        json_number_member(out, "bytes_delta", (double)growth->types[i].bytes_delta);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}
