#include "memory/image/resident.h"

#include "support/expect.h"

#include <sys/mman.h>
#include <unistd.h>

Test(resident_image, reads_what_is_there_and_brings_nothing_in) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *bytes =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(bytes != MAP_FAILED);
    madvise(bytes, 2 * page, MADV_NOHUGEPAGE);
    bytes[5] = 7;
    process self;
    error failure;
    resident_pages *pages = NULL;
    cr_assert(process_open(&self, getpid(), &failure));
    image *space = resident_image_open(&self, &pages, &failure);
    cr_assert_not_null(space, "%s", failure.cause);
    uint64_t start = (uintptr_t)bytes;
    cr_expect_eq(image_u8(space, start + 5), 7);
    cr_expect_eq(image_at(space, start + page).size, 0);
    cr_expect_eq(resident_held_bytes(pages, start + 100, start + 2 * page), page - 100);
    unsigned char is_in[2];
    cr_expect(mincore(bytes, 2 * page, is_in) == 0 && !(is_in[1] & 1));
    bytes[page] = 9;
    cr_expect_eq(image_u8(space, start + page), 9);
    image_free(space);
    process_close(&self);
    munmap(bytes, 2 * page);
}
