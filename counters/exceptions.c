#include "counters/exceptions.h"

#include "base/cursor.h"
#include "base/json.h"
#include "base/text.h"
#include "base/utf16.h"

#include <ctype.h>

const series exception_series = {0, SOURCE_EXCEPTIONS, SERIES_LEVEL, "", "", "", "", "", "", ""};

sample exception_sample(exception_report *report, moment time) {
    sample taken = sample_of_level(&exception_series, time, report->thrown.type[0] != '\0');
    taken.exception = report;
    return taken;
}

static void read_text(cursor *in, char *out, size_t size) {
    span units = cursor_utf16z(in);
    units.size = units.size < 2 * size ? units.size : 2 * size;
    buffer text = {0};
    utf16_decode(&text, units);
    text_copy(out, size, buffer_text(&text));
    buffer_free(&text);
}

bool exception_decode(span payload, thrown_exception *thrown) {
    cursor in = cursor_over(payload);
    read_text(&in, thrown->type, sizeof thrown->type);
    read_text(&in, thrown->message, sizeof thrown->message);
    /* The runtime's word for an exception that was made without a message. */
    if (strcmp(thrown->message, "NULL") == 0)
        thrown->message[0] = '\0';
    thrown->method[0] = '\0';
    return !in.failed && thrown->type[0];
}

/* A stack trace has a nested type as Outer+Inner, and C# as Outer.Inner. */
static int folded(char letter) {
    return letter == '+' ? '.' : tolower((unsigned char)letter);
}

bool exception_type_is(const char *type, const char *name) {
    /* The runtime reports a nested type by its own name alone. */
    while (!strpbrk(type, ".+") && strpbrk(name, ".+"))
        name = strpbrk(name, ".+") + 1;
    size_t length = strlen(name);
    size_t end = strcspn(type, strchr(name, '`') ? "[" : "`[");
    if (length > end || (length < end && folded(type[end - length - 1]) != '.'))
        return false;
    for (size_t i = 0; i < length; i++)
        if (folded(type[end - length + i]) != folded(name[i]))
            return false;
    return true;
}

void exception_add_json_members(buffer *out, const thrown_exception *thrown) {
    json_text_member(out, "exception", thrown->type);
    json_text_member(out, "message", thrown->message[0] ? thrown->message : NULL);
    json_text_member(out, "method", thrown->method[0] ? thrown->method : NULL);
}
