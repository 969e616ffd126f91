#include "base/big_array.h"

#include "support/expect.h"

#include <fcntl.h>
#include <unistd.h>

#define MANY 400000U

static int next_descriptor(void) {
    int fd = open("/", O_PATH | O_CLOEXEC);
    close(fd);
    return fd;
}

Test(big_array, keeps_its_items_as_it_grows_into_a_file_or_finds_no_folder) {
    const char *const folders[] = {"/tmp", "/no/such/folder", NULL};
    int unused = next_descriptor();
    for (size_t i = 0; i < 3; i++) {
        unsigned *items = NULL;
        for (unsigned count = 0, room = 0; count < 3 * MANY; count++) {
            if (count == room) {
                room = room ? room + MANY : 10;
                items = big_array_resize(folders[i], items, room, sizeof *items);
            }
            items[count] = count;
        }
        cr_expect_eq(next_descriptor() != unused, i == 0);
        size_t wrong = 0;
        for (unsigned at = 0; at < 3 * MANY; at++)
            wrong += items[at] != at;
        cr_expect_eq(wrong, 0);
        big_array_free(items);
        cr_expect_eq(next_descriptor(), unused);
    }
}
