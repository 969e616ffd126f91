#include "support/csv.h"

#include <string.h>

#include "support/arena.h"
#include "support/check.h"

typedef struct {
    const char *in;
    char *out; /* where unquoted fields go, one after another */
} cursor;

static void read_quoted(cursor *at) {
    for (at->in++; at->in[0] != '"' || at->in[1] == '"'; at->in++) {
        CHECK_MSG(*at->in, "the CSV ends inside quotes");
        if (*at->in == '"')
            at->in++;
        *at->out++ = *at->in;
    }
    at->in++;
}

static const char *read_field(cursor *at) {
    const char *field = at->out;
    if (*at->in == '"') {
        read_quoted(at);
    } else {
        while (*at->in && !strchr(",\"\r\n", *at->in))
            *at->out++ = *at->in++;
    }
    *at->out++ = '\0';
    return field;
}

csv csv_parse(const char *text) {
    size_t length = strlen(text);
    csv table = {.fields = arena_alloc((length + 1) * sizeof *table.fields)};
    cursor at = {.in = text, .out = arena_alloc(length + 1)};
    for (size_t total = 0; *at.in; table.rows++) {
        const char *row = at.in;
        size_t columns = 0;
        do {
            table.fields[total + columns++] = read_field(&at);
            CHECK_MSG(*at.in == ',' || *at.in == '\n', "broken CSV row: %.200s", row);
        } while (*at.in++ == ',');

        if (table.rows == 0)
            table.columns = columns;
        CHECK_MSG(columns == table.columns, "ragged CSV row: %.200s", row);
        total += columns;
    }
    return table;
}

const char *csv_field(csv table, size_t row, size_t column) {
    CHECK(row < table.rows && column < table.columns);
    return table.fields[row * table.columns + column];
}
