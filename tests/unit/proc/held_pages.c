#include "proc/held_pages.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static bool answer(void *context) {
    return *(const bool *)context;
}

static bool is_held(const void *address) {
    process self;
    page_set held;
    cr_assert(process_open(&self, getpid(), &(error){0}));
    // Leaves out the sanitizer's terabytes of shadow.
    address_range below = {0, (uintptr_t)address};
    cr_assert(held_pages_read(&self, below, (page_scan_hook){&(bool){true}, answer}, &held));
    bool has = page_set_has(&held, (uintptr_t)address / held.page_bytes);
    page_set_free(&held);
    cr_expect(!held_pages_read(&self, below, (page_scan_hook){&(bool){false}, answer}, &held));
    page_set_free(&held);
    process_close(&self);
    return has;
}

Test(held_pages, a_page_counts_once_written_and_also_while_a_forked_child_shares_it) {
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_expect(*(volatile char *)page == 0 && !is_held(page));
    *page = 1;
    cr_expect(is_held(page));
    int ends[2];
    cr_assert(pipe(ends) == 0);
    pid_t child = fork();
    close(ends[child ? 0 : 1]);
    if (!child)
        _exit((int)read(ends[0], &(char){0}, 1));
    cr_expect(is_held(page));
    close(ends[1]);
    waitpid(child, NULL, 0);
}
