#include "support/live.h"

#include <fcntl.h>

static void check_cannot_write(const char *const *arguments) {
    EXPECT_EXIT_SAYING(clrwatch_start(arguments, (child_options){0}), FAILED, "cannot write");
}

LIVE_TEST(unwritable, a_folder_that_is_missing) {
    app shop = app_start((app_options){0});
    check_cannot_write(WORDS("collect", "-p", shop.pid, "-o", "missing/shop.csv"));
    check_cannot_write(WORDS("dump", "-p", shop.pid, "-o", "missing/shop.dmp"));
    CHECK(count_files("*") == 0);
    app_exit(&shop);
}

// Permissions do not hold root back; this does.
LIVE_TEST(unwritable, a_folder_that_is_a_file) {
    app shop = app_start((app_options){0});
    write_file("notes", "precious");
    check_cannot_write(WORDS("collect", "-p", shop.pid, "-o", "notes/shop.csv"));
    check_cannot_write(WORDS("dump", "-p", shop.pid, "-o", "notes/shop.dmp"));
    CHECK(equal(read_file("notes"), "precious"));
    CHECK(count_files("*") == 1);
}

LIVE_TEST(unwritable, a_full_disk) {
    app shop = app_start((app_options){0});
    int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
    CHECK(full >= 0);
    child *collector = clrwatch_start(WORDS("collect", "-p", shop.pid, "-o", "-", QUICKLY),
                                      (child_options){.stdout_fd = full});
    EXPECT_EXIT_SAYING(collector, FAILED, "cannot write");
    app_exit(&shop);
}
