#include "capture/room_guard.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FOR_A_BLOCK = 10,
    FOR_THE_TARGET
};

TestSuite(room_guard, .init = folder_enter, .fini = folder_leave, .timeout = 60);

static void leave(const error *why) {
    folder_leave();
    _exit(strstr(why->cause, "takes 18 MB more") ? FOR_A_BLOCK
          : strstr(why->cause, "only 3 MB now")  ? FOR_THE_TARGET
                                                 : 1);
}

/* In a made-up cgroup that has 20 MB left. */
static void start_guard(void) {
    size_t size = 1 << 30;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    image *dump = image_new((image_source){.facts = {.start = bytes, .size = size}});
    cgroup group;
    folder_write("cg/app/memory.max", "400000000\n");
    folder_write("cg/app/memory.current", "380000000\n");
    int root = open(".", O_PATH | O_CLOEXEC);
    cr_assert(cgroup_open_in(&group, root, "0::/app\n", "30 20 0:26 / /cg rw - cgroup2 none rw\n"));
    close(root);
    cr_assert(room_guard_start(group, -1, dump, leave, &(error){0}));
}

Test(room_guard, gives_up_before_a_block_that_does_not_fit, .exit_code = FOR_A_BLOCK) {
    start_guard();
    free(must_alloc(8000000));
    free(must_alloc(18000000));
}

Test(room_guard, gives_up_when_the_target_grows, .exit_code = FOR_THE_TARGET) {
    start_guard();
    folder_write("grown", "397000000\n");
    cr_assert_eq(rename("grown", "cg/app/memory.current"), 0);
    for (;;)
        pause();
}
