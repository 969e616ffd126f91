/* Traces from other platforms, in the folder that CLRWATCH_TEST_TRACES names. */
#include "base/file.h"
#include "base/memory.h"
#include "support/expect.h"
#include "support/trace_builder.h"

#include <fcntl.h>

static const char *const files[] = {
    "eventpipe-dotnetcore3.0-win-x64-objver4.nettrace",
    "eventpipe-dotnetcore5.0-win-x64-arraytypes.nettrace",
    "eventpipe-dotnetcore6.0-win-x64-executioncheckpoints.nettrace"};

static struct {
    char kind[160];
    size_t count;
} tally[100];
static size_t kinds;

static buffer read_public(const char *name) {
    const char *folder = getenv("CLRWATCH_TEST_TRACES");
    if (!folder)
        cr_skip_test("CLRWATCH_TEST_TRACES is not set");
    buffer path = {0};
    buffer bytes = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    cr_assert(file_read_at(AT_FDCWD, path.data, SIZE_MAX, &bytes), "%s", path.data);
    buffer_free(&path);
    return bytes;
}

static void count_event(const nettrace_event *event) {
    char kind[160];
    snprintf(kind, sizeof kind, "%s\t%u\t%s", event->metadata->provider, event->metadata->event_id,
             event->metadata->name);
    size_t place = 0;
    while (place < kinds && strcmp(tally[place].kind, kind) != 0)
        place++;
    if (place == kinds && kinds < ARRAY_LEN(tally)) {
        memcpy(tally[kinds].kind, kind, sizeof kind);
        tally[kinds++].count = 0;
    }
    tally[place % ARRAY_LEN(tally)].count++;
}

Test(public_traces, give_the_published_counts) {
    buffer wanted = read_public("event-counts.tsv");
    size_t lines = 1;
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        buffer trace = read_public(files[i]);
        kinds = 0;
        cr_expect_eq(trace_decode(buffer_span(&trace), 65536, 0, count_event).status, NETTRACE_END);
        for (size_t kind = 0; kind < kinds; kind++, lines++) {
            char line[320];
            snprintf(line, sizeof line, "\n%.100s\t%.160s\t%zu\n", files[i], tally[kind].kind,
                     tally[kind].count);
            cr_expect_not_null(strstr(wanted.data, line), "not published:%s", line);
        }
        buffer_free(&trace);
    }
    for (size_t at = 0; at < wanted.size; at++)
        lines -= wanted.data[at] == '\n';
    cr_expect_eq(lines, 0, "some published lines were not found");
    buffer_free(&wanted);
}

Test(public_traces, give_the_same_events_however_they_are_split) {
    const size_t steps[] = {1, 7, 4096, 300000};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        buffer trace = read_public(files[i]);
        trace_summary whole = trace_decode(buffer_span(&trace), trace.size, 0, NULL);
        for (size_t step = 0; step < ARRAY_LEN(steps); step++) {
            trace_summary split = trace_decode(buffer_span(&trace), steps[step], step, NULL);
            cr_expect(split.status == NETTRACE_END && split.events == whole.events &&
                      split.digest == whole.digest);
        }
        buffer_free(&trace);
    }
}
