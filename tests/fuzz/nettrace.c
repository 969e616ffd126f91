/* A nettrace stream. Its last byte chooses who reads it, the one before that how, and the one
 * before that the size of its pieces. */
#include "base/file.h"
#include "checks.h"
#include "cli/trace_counters.h"
#include "rows.h"
#include "targets.h"

static void digest_event(void *context, const nettrace_header *header,
                         const nettrace_event *event) {
    uint64_t *digest = context;
    uint64_t ends = fuzz_choice(event->payload, 0) + 256U * fuzz_choice(event->stack, 0);
    require(header->pointer_size == 4 || header->pointer_size == 8);
    require(!event->stack_mark == !event->stack.size);
    *digest = *digest * 1000003 + (uint64_t)event->time_ns + event->metadata->id * UINT64_C(31) +
              event->thread * 37 + event->payload.size * 41 + event->stack.size * 43 + ends * 47;
}

static void read_in_pieces(span input, size_t step) {
    uint64_t digests[2] = {0};
    fuzz_ending whole = fuzz_read_trace(input, 0, (fuzz_listener){digests, digest_event, NULL});
    fuzz_ending split =
        fuzz_read_trace(input, step, (fuzz_listener){digests + 1, digest_event, NULL});
    require(digests[0] == digests[1] && whole.lost_events == split.lost_events);
    require(whole.status == split.status);
    require_of(split.failure.cause, strcmp(whole.failure.cause, split.failure.cause) == 0);
}

static void export_counters(span input, uint8_t choices) {
    int fd = fuzz_file(input);
    fd_path path = file_fd_path(fd);
    error failure = {0};
    trace_counters *trace = trace_counters_read(path.text, &failure);
    file_close(&fd);
    if (!trace) {
        require_error(&failure, ERROR_BAD_INPUT);
        return;
    }
    double interval_s = trace_counters_facts(trace).interval_s;
    require(interval_s > 0);
    checked_rows rows;
    stream out = {0};
    stream_subscribe(&out, rows_begin(&rows, choices, interval_s));
    while (trace_counters_next(trace, &out))
        continue;
    rows_end(&rows);
    trace_counters_free(trace);
}

void fuzz_nettrace(span input) {
    static void (*const readers[])(span, uint8_t) = {fuzz_live_counters, export_counters,
                                                     fuzz_profile};
    read_in_pieces(input, 1 + (size_t)fuzz_choice(input, 2));
    readers[fuzz_choice(input, 0) % 3](input, fuzz_choice(input, 1));
}
