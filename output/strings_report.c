#include "output/strings_report.h"

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "output/csv.h"

#include <inttypes.h>

#define COUNT(number) format_grouped((double)(number)).text
#define SIZE(bytes) format_size((double)(bytes)).text
#define SHOWN_CHARACTERS 60
#define WIDEST_HOLDER 44

static void add_start(buffer *out, const duplicate_string *item) {
    buffer start = {0};
    const char *at = item->text;
    for (int i = 0; i < SHOWN_CHARACTERS && *at; i++)
        text_add_codepoint(&start, text_next(&at));
    buffer_add_char(out, '"');
    text_add_printable(out, buffer_text(&start));
    buffer_add_char(out, '"');
    if (*at)
        buffer_printf(out, "... %s characters", COUNT(item->length));
    buffer_free(&start);
}

/* With its share, where that is not nearly all. Returns its size. */
static size_t add_holder(buffer *out, const duplicate_string *item) {
    size_t before = out->size;
    uint64_t percent = 100 * item->held / item->copies;
    text_add_printable(out, item->holder ? item->holder : "(unknown)");
    if (item->holder && percent < 95)
        buffer_printf(out, " (%" PRIu64 "%%)", percent);
    return out->size - before;
}

void strings_add_text(buffer *out, const duplicate_list *list) {
    buffer_printf(out, "%s reachable strings, %s; copies of %s of them waste %s\n",
                  COUNT(list->strings), SIZE(list->bytes), COUNT(list->duplicated),
                  SIZE(list->wasted));
    if (list->shortfall.size)
        buffer_printf(out, "INCOMPLETE: %s. Do not rely on these figures.\n", list->shortfall.data);
    size_t width = strlen("Holder");
    for (size_t i = 0, end = out->size; i < list->count; i++, buffer_truncate(out, end)) {
        size_t own = add_holder(out, &list->items[i]);
        width = own > width && own <= WIDEST_HOLDER ? own : width;
    }
    if (list->count)
        buffer_printf(out, "\n%9s %12s  %-*s  String\n", "Wasted", "Copies", (int)width, "Holder");
    for (size_t i = 0; i < list->count; i++) {
        const duplicate_string *item = &list->items[i];
        buffer_printf(out, "%9s %12s  ", SIZE(item->wasted), COUNT(item->copies));
        size_t own = add_holder(out, item);
        buffer_add_repeated(out, ' ', 2 + (own < width ? width - own : 0));
        add_start(out, item);
        buffer_add_char(out, '\n');
    }
    if (list->duplicated > list->count)
        buffer_printf(out, "and %s more (--top N)\n", COUNT(list->duplicated - list->count));
}

void strings_add_json(buffer *out, const duplicate_list *list) {
    buffer_printf(out, "{\"complete\":%s", list->shortfall.size ? "false" : "true");
    json_text_member(out, "shortfall", list->shortfall.size ? list->shortfall.data : NULL);
    json_number_member(out, "strings", (double)list->strings);
    json_number_member(out, "bytes", (double)list->bytes);
    json_number_member(out, "duplicated", (double)list->duplicated);
    json_number_member(out, "wasted", (double)list->wasted);
    buffer_add_text(out, ",\"duplicates\":[");
    for (size_t i = 0; i < list->count; i++) {
        const duplicate_string *item = &list->items[i];
        buffer_add_text(out, i ? ",\n{" : "\n{");
        json_number_member(out, "wasted", (double)item->wasted);
        json_number_member(out, "copies", (double)item->copies);
        json_text_member(out, "holder", item->holder);
        json_number_member(out, "held", (double)item->held);
        json_number_member(out, "length", (double)item->length);
        buffer_printf(out, ",\"address\":\"0x%" PRIx64 "\",\"cut\":%s", item->address,
                      item->is_cut ? "true" : "false");
        json_text_member(out, "value", item->text);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]}\n");
}

void strings_add_csv(buffer *out, const duplicate_list *list) {
    buffer_add_text(out, "wasted,copies,holder,held,length,address,value\n");
    for (size_t i = 0; i < list->count; i++) {
        const duplicate_string *item = &list->items[i];
        buffer_printf(out, "%" PRIu64 ",%" PRIu64, item->wasted, item->copies);
        csv_add_field(out, item->holder ? item->holder : "");
        buffer_printf(out, ",%" PRIu64 ",%" PRIu64 ",0x%" PRIx64, item->held, item->length,
                      item->address);
        csv_add_field(out, item->text);
        buffer_add_char(out, '\n');
    }
}
