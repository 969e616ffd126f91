#include "ipc/gather.h"

#include "support/expect.h"

#include <fcntl.h>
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
