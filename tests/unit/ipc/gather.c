#include "ipc/gather.h"

#include "base/clock.h"
#include "support/expect.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    int ends[2];
    gathered_watch *watch;
    ssize_t taken;
} stream_end;

static stream_end streams[2];

static void take_all_and_free_both(void *context) {
    stream_end *mine = context;
    char bytes[16];
    mine->taken = read(mine->ends[0], bytes, sizeof bytes);
    for (size_t i = 0; i < 2; i++) {
        gathered_watch_free(streams[i].watch);
        streams[i].watch = NULL;
    }
}

Test(gather, a_watch_that_is_freed_while_others_are_served_is_not_called, .timeout = 60) {
    uv_loop_t loop;
    loop_init(&loop);
    for (stream_end *each = streams; each < streams + 2; each++) {
        cr_assert_eq(pipe2(each->ends, O_NONBLOCK), 0);
        each->watch = gathered_watch_new(&loop, each->ends[0], take_all_and_free_both, each);
        cr_assert_eq(write(each->ends[1], "ab", 2), 2);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_expect_eq(streams[0].taken + streams[1].taken, 2);
    cr_expect_null(loop.data);
    cr_expect_eq(uv_loop_close(&loop), 0);
}

static uv_loop_t resting_loop;
static uint64_t wanted_rest_ms;
static bool got_rest;

static void take_and_ask_for_rest(void *context) {
    stream_end *mine = context;
    static char bytes[2 * GATHER_MOST_BYTES_FOR_REST];
    ssize_t count = read(mine->ends[0], bytes, sizeof bytes);
    if (count < 0)
        return;
    mine->taken = count;
    gathered_watch_note_bytes(mine->watch, (size_t)mine->taken);
    got_rest = gather_rest(&resting_loop, wanted_rest_ms);
}

static void open_stream(stream_end *stream) {
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, stream->ends), 0);
    stream->watch =
        gathered_watch_new(&resting_loop, stream->ends[0], take_and_ask_for_rest, stream);
}

static void send_bytes(size_t count) {
    static const char bytes[2 * GATHER_MOST_BYTES_FOR_REST];
    streams[0].taken = -1;
    cr_assert_eq(write(streams[0].ends[1], bytes, count), (ssize_t)count);
}

static void await_taken(void) {
    while (streams[0].taken < 0)
        uv_run(&resting_loop, UV_RUN_ONCE);
}

static bool rests_after(size_t bytes, uint64_t rest_ms) {
    loop_init(&resting_loop);
    open_stream(&streams[0]);
    wanted_rest_ms = rest_ms;
    send_bytes(bytes);
    await_taken();
    return got_rest;
}

static bool would_wake(void) {
    struct pollfd loop = {uv_backend_fd(&resting_loop), POLLIN, 0};
    return poll(&loop, 1, 0) == 1;
}

static void begin_rest(void) {
    cr_assert(rests_after(100, GATHER_LONGEST_REST_MS));
    /* With no time passing, this only hands the loop's watches to the kernel. */
    uv_run(&resting_loop, UV_RUN_NOWAIT);
    send_bytes(7);
}

Test(gather, bytes_that_come_during_a_rest_wait_for_its_end, .timeout = 60) {
    int64_t began_ns = clock_steady_ns();
    begin_rest();
    cr_expect(!would_wake() || clock_steady_ns() - began_ns > NS_PER_S);
    loop_skip_time(&resting_loop, GATHER_LONGEST_REST_MS);
    await_taken();
    cr_expect_eq(streams[0].taken, 7);
}

Test(gather, a_stream_that_ends_cuts_a_rest_short, .timeout = 60) {
    begin_rest();
    close(streams[0].ends[1]);
    cr_expect(would_wake());
}

Test(gather, a_reader_can_end_a_rest, .timeout = 60) {
    begin_rest();
    gathered_watch_end_rest(streams[0].watch);
    cr_expect(would_wake());
}

Test(gather, a_new_stream_cuts_a_rest_short, .timeout = 60) {
    begin_rest();
    open_stream(&streams[1]);
    cr_expect(would_wake());
}

static void take_before_the_first(void *context) {
    stream_end *mine = context;
    char byte;
    if (read(mine->ends[0], &byte, 1) < 0)
        return;
    mine->taken = 1;
    cr_expect_eq(streams[0].taken, -1);
}

Test(gather, the_stream_that_asked_for_a_rest_is_served_last, .timeout = 60) {
    rests_after(100, 0);
    stream_end *later = &streams[1];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, later->ends), 0);
    later->watch = gathered_watch_new(&resting_loop, later->ends[0], take_before_the_first, later);
    wanted_rest_ms = 10;
    send_bytes(1);
    await_taken();
    send_bytes(1);
    cr_assert_eq(write(later->ends[1], "a", 1), 1);
    await_taken();
    cr_expect_eq(later->taken, 1);
}

Test(gather, busy_streams_get_no_rest, .timeout = 60) {
    cr_expect_not(rests_after(GATHER_MOST_BYTES_FOR_REST + 1, 100));
}

Test(gather, a_long_rest_is_refused, .timeout = 60) {
    cr_expect_not(rests_after(100, GATHER_LONGEST_REST_MS + 1));
}
