#include "support/samples.h"

#include <stdlib.h>
#include <string.h>

#include "support/arena.h"
#include "support/check.h"
#include "support/csv.h"
#include "support/files.h"

enum {
    TIME,
    PROVIDER,
    NAME,
    TYPE,
    VALUE
};

static const char HEADER[] = "Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n";

samples samples_in(const char *path, const char *provider, const char *name) {
    csv table = csv_parse(whole_lines(read_file(path)));
    samples found = {.values = arena_alloc(table.rows * sizeof(double)), .type = ""};
    for (size_t row = 1; row < table.rows; row++) {
        if (!equal(csv_field(table, row, PROVIDER), provider) ||
            !equal(csv_field(table, row, NAME), name))
            continue;
        found.type = csv_field(table, row, TYPE);
        found.last = strtod(csv_field(table, row, VALUE), NULL);
        found.sum += found.last;
        found.values[found.count++] = found.last;
    }
    return found;
}

samples await_samples(child *collector, const char *path, const char *provider, const char *name,
                      size_t count) {
    size_t wanted = samples_in(path, provider, name).count + count;
    waiter waiting = wait_begin(collector, __FILE__, __LINE__,
                                format("%s has %zu rows of '%s'", path, wanted, name));
    while (samples_in(path, provider, name).count < wanted)
        wait_more(&waiting);
    return samples_in(path, provider, name);
}

static void check_column(csv table, size_t column, const char *pattern) {
    for (size_t row = 1; row < table.rows; row++) {
        const char *field = csv_field(table, row, column);
        // Neighbours are mostly alike, and matching is slow.
        if (row == 1 || !equal(field, csv_field(table, row - 1, column)))
            CHECK_MSG(matches(field, pattern), "row %zu has '%s'", row + 1, field);
    }
}

void check_counter_csv(const char *text) {
    CHECK_MSG(strncmp(text, HEADER, strlen(HEADER)) == 0, "wrong header: %.100s", text);
    csv table = csv_parse(text);
    CHECK(table.rows > 1);
    check_column(table, TIME,
                 "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\\.[0-9]{3}Z$");
    check_column(table, TYPE, "^(Metric|Rate)$");
    for (size_t row = 1; row < table.rows; row++) {
        const char *value = csv_field(table, row, VALUE);
        char *end;
        (void)strtod(value, &end);
        CHECK_MSG(end != value && *end == '\0', "row %zu has the value '%s'", row + 1, value);
    }
}
