#include "base/big_array.h"

#include "base/memory.h"
#include "capture/buffer_room.h"
#include "support/expect.h"

#include <fcntl.h>
#include <sys/mman.h>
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

static void grow_and_shrink_in_memory(void) {
    const unsigned counts[] = {10, MANY, 3 * MANY, 20 * MANY, 4 * MANY, MANY, 10};
    unsigned *items = NULL;
    size_t wrong = 0;
    for (unsigned step = 0, filled = 0; step < ARRAY_LEN(counts); filled = counts[step++]) {
        items = big_array_resize(NULL, items, counts[step], sizeof *items);
        for (unsigned at = 0; at < counts[step]; at++) {
            wrong += at < filled && items[at] != at;
            items[at] = at;
        }
    }
    cr_expect_eq(wrong, 0);
    big_array_free(items);
}

static bool is_mapped(char *address) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char is_resident = 0;
    return mincore(address - (uintptr_t)address % page_size, page_size, &is_resident) == 0;
}

/* Several times, since each mapping begins at another offset. */
Test(big_array, keeps_its_items_as_it_grows_and_shrinks_in_memory) {
    for (int i = 0; i < 3; i++)
        grow_and_shrink_in_memory();
}

Test(big_array, unmaps_an_array_at_any_offset) {
    const size_t size = 8 << 20;
    for (int i = 0; i < 20; i++) {
        char *items = big_array_resize(NULL, NULL, size, 1);
        cr_assert(is_mapped(items));
        big_array_free(items);
        cr_expect(!is_mapped(items) && !is_mapped(items + size - 1), "array %d", i);
    }
}

static size_t count_cached_pages(unsigned *items, size_t size) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char pages[MANY * sizeof *items / 4096] = {0};
    size_t cached = 0;
    cr_assert_eq(
        mincore((char *)items - (uintptr_t)items % page_size, size / page_size * page_size, pages),
        0);
    for (size_t i = 0; i < size / page_size; i++)
        cached += pages[i] & 1;
    return cached;
}

Test(big_array, gives_its_pages_back_and_keeps_its_items) {
    const char *folder = buffer_room_find_disk();
    if (!folder)
        cr_skip_test("needs a folder on a disk");
    struct {
        unsigned *items;
        size_t count, capacity;
    } array = {0};
    for (unsigned i = 0; i < MANY; i++)
        *BIG_ARRAY_PUSH(folder, &array) = i;
    size_t before = count_cached_pages(array.items, MANY * sizeof *array.items);
    cr_assert(big_array_drop_pages(true));
    cr_expect_lt(count_cached_pages(array.items, MANY * sizeof *array.items), before / 2);
    size_t wrong = 0;
    for (unsigned i = 0; i < MANY; i++)
        wrong += array.items[i] != i;
    cr_expect_eq(wrong, 0);
    big_array_free(array.items);
}
