/* Times the nettrace decoder on a file that is in memory. Prints its events, and the millions a
 * second in the median and in the best of many passes. */
#include "base/clock.h"
#include "base/file.h"
#include "ipc/wire/nettrace.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PASSES = 201,
    PIECE_BYTES = 32768, /* as a session reads them */
};

/* 0 if the trace is not whole. */
static size_t count_events(span trace) {
    nettrace *reader = nettrace_new();
    nettrace_status status = NETTRACE_NEED_BYTES;
    nettrace_event event;
    error failure;
    size_t count = 0;
    for (cursor in = cursor_over(trace); in.left && status == NETTRACE_NEED_BYTES;) {
        nettrace_feed(reader, cursor_take(&in, in.left < PIECE_BYTES ? in.left : PIECE_BYTES));
        while ((status = nettrace_next(reader, &event, &failure)) == NETTRACE_EVENT)
            count++;
    }
    nettrace_free(reader);
    return status == NETTRACE_END ? count : 0;
}

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int count, char **arguments) {
    buffer trace = {0};
    bool is_read = count == 2 && file_read_at(AT_FDCWD, arguments[1], INT32_MAX, &trace);
    size_t events = is_read ? count_events(buffer_span(&trace)) : 0;
    double rates[PASSES];
    for (size_t i = 0; events && i < PASSES; i++) {
        int64_t began_ns = clock_steady_ns();
        double framed = (double)count_events(buffer_span(&trace));
        rates[i] = framed / ns_to_seconds(clock_steady_ns() - began_ns) / 1e6;
    }
    buffer_free(&trace);
    if (!events) {
        (void)fputs("usage: frame_trace WHOLE.nettrace\n", stderr);
        return 2;
    }
    qsort(rates, PASSES, sizeof *rates, ascending);
    return printf("%zu %.1f %.1f\n", events, rates[PASSES / 2], rates[PASSES - 1]) < 0;
}
