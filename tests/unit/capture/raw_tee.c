#include "capture/raw_tee.h"

#include "base/file.h"
#include "support/expect.h"
#include "support/folder.h"
#include "support/seeded.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

TestSuite(raw_tee, .init = folder_enter, .fini = folder_leave, .timeout = 120);

static void note_end(void *has_ended) {
    *(bool *)has_ended = true;
}

static bool begins_in_cache(int fd) {
    unsigned char page = 0;
    void *start = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    cr_assert(start != MAP_FAILED && mincore(start, 1, &page) == 0);
    munmap(start, 1);
    return page & 1;
}

/* Not so on tmpfs, for one. */
static bool folder_can_bypass_cache(void) {
    static _Alignas(FILE_DIRECT_ALIGNMENT) char bytes[FILE_DIRECT_ALIGNMENT];
    int fd = open("probe", O_RDWR | O_CREAT | O_DIRECT | O_CLOEXEC, 0600);
    bool can = write(fd, bytes, sizeof bytes) == sizeof bytes && !begins_in_cache(fd);
    file_close(&fd);
    return can;
}

/* The loop turns after each `burst` bytes, so a long burst leaves the writer behind. Returns
 * whether the start of the copy was left in the page cache. */
static bool expect_whole_copy(const char *start, size_t size, size_t burst, bool is_eager) {
    seeded random = {size};
    buffer wanted = {0};
    buffer found = {0};
    uv_loop_t loop;
    bool has_ended = false;
    int fd = open("copy", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int flags = fcntl(fd, F_GETFL);
    buffer_add_text(&wanted, start);
    cr_assert_eq(file_write_all(fd, start, wanted.size), wanted.size);
    loop_init(&loop);
    raw_tee *tee = raw_tee_new(&loop, &(raw_tee_config){.fd = fd,
                                                        .name = "copy",
                                                        .most_bytes = INFINITY,
                                                        .most_backlog = INFINITY,
                                                        .may_write_direct = !is_eager,
                                                        .is_eager = is_eager});
    for (size_t turned = 0; wanted.size < size;) {
        size_t count = 1 + seeded_below(&random, 700000);
        buffer_add_repeated(&wanted, (char)seeded_below(&random, 256), count);
        raw_tee_add(tee, (span){(const uint8_t *)wanted.data + wanted.size - count, count});
        if (wanted.size - turned >= burst) {
            uv_run(&loop, UV_RUN_DEFAULT);
            turned = wanted.size;
        }
    }
    raw_tee_end(tee, false, note_end, &has_ended);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_expect(has_ended && !raw_tee_failure(tee));
    cr_expect_eq(fcntl(fd, F_GETFL), flags);
    bool is_cached = begins_in_cache(fd);
    cr_assert(file_read_fd(fd, SIZE_MAX, &found));
    cr_expect(found.size == wanted.size && memcmp(found.data, wanted.data, found.size) == 0);
    raw_tee_free(tee);
    cr_expect_eq(uv_loop_close(&loop), 0);
    buffer_free(&wanted);
    buffer_free(&found);
    close(fd);
    return is_cached;
}

Test(raw_tee, the_copy_is_whole_and_past_the_cache_when_the_disk_keeps_up) {
    cr_expect(!expect_whole_copy("", 5000000, 1, false) || !folder_can_bypass_cache());
    expect_whole_copy("", 5000000, 1, true);
}

Test(raw_tee, the_copy_is_whole_when_the_disk_falls_behind_again_and_again) {
    expect_whole_copy("", 50000000, 10000000, false);
}

Test(raw_tee, the_copy_is_whole_when_the_file_refuses_a_direct_write) {
    expect_whole_copy("odd", 3000000, 1, false);
}

/* Adds 8 MB at once, so that all of it waits for the writer. */
static void expect_failure(const char *path, double most_backlog, const char *cause) {
    static const uint8_t bytes[1000000];
    uv_loop_t loop;
    bool has_ended = false;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    loop_init(&loop);
    raw_tee *tee = raw_tee_new(&loop, &(raw_tee_config){.fd = fd,
                                                        .name = path,
                                                        .most_bytes = INFINITY,
                                                        .most_backlog = most_backlog,
                                                        .may_write_direct = true});
    for (int i = 0; i < 8; i++)
        raw_tee_add(tee, (span){bytes, sizeof bytes});
    raw_tee_end(tee, false, note_end, &has_ended);
    uv_run(&loop, UV_RUN_DEFAULT);
    const error *failure = raw_tee_failure(tee);
    cr_assert(has_ended && failure);
    cr_expect(failure->code == ERROR_IO && strstr(failure->cause, cause), "%s", failure->cause);
    raw_tee_free(tee);
    cr_expect_eq(uv_loop_close(&loop), 0);
    close(fd);
}

Test(raw_tee, says_that_the_disk_is_full_or_too_far_behind) {
    expect_failure("/dev/full", INFINITY, "No space left");
    expect_failure("copy", 4e6, "has fallen");
}
