#include "output/sink.h"

#include "base/file.h"
#include "support/expect.h"
#include "support/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static void write_lines(sink *out, size_t count) {
    buffer lines = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&lines, "%099zu\n", i);
    sink_write(out, buffer_span(&lines));
    buffer_free(&lines);
}

Test(sink, a_stalled_reader_gets_whole_lines_and_costs_whole_intervals, .timeout = 60) {
    static char chunk[1 << 20];
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    sink *out = sink_new(ends[1], true);
    shedding shed = {.interval_ns = 1000};
    cr_expect(shedding_keeps(&shed, 1000, out));
    write_lines(out, 50000);
    cr_expect_not(sink_wait(out, 10));
    cr_expect(shedding_keeps(&shed, 1100, out) && !shedding_keeps(&shed, 2000, out) &&
              shedding_keeps(&shed, 1050, out));
    for (ssize_t total = 0; total < 5000000;) {
        ssize_t count = read(ends[0], chunk, sizeof chunk);
        cr_assert(count > 0 && count % 100 == 0);
        total += count;
    }
    cr_assert(sink_wait(out, 30000));
    cr_expect(!shedding_keeps(&shed, 2100, out) && shedding_keeps(&shed, 3000, out) &&
              shed.dropped == 1);
    sink_free(out);
}

Test(sink, a_file_that_can_take_no_more_keeps_its_whole_lines, .init = folder_enter,
     .fini = folder_leave, .timeout = 60) {
    struct rlimit before;
    signal(SIGXFSZ, SIG_IGN);
    int fd = open("rows", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(getrlimit(RLIMIT_FSIZE, &before) == 0 &&
              setrlimit(RLIMIT_FSIZE, &(struct rlimit){250, before.rlim_max}) == 0);
    sink *out = sink_new(fd, true);
    write_lines(out, 5);
    bool ended = sink_wait(out, 30000);
    setrlimit(RLIMIT_FSIZE, &before);
    cr_expect(ended && sink_failure(out) == EFBIG && lseek(fd, 0, SEEK_END) == 200);
    sink_free(out);
}
