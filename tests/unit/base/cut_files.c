#include "base/cut_files.h"

#include "base/file.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int warnings;

static void count_warning(void) {
    warnings++;
}

Test(cut_files, what_a_mapped_file_has_lost_reads_as_zeros_with_one_warning) {
    static char ones[1 << 18];
    memset(ones, 1, sizeof ones);
    int fd = memfd_create("cut", 0);
    cr_assert(file_write_all(fd, ones, sizeof ones) == sizeof ones);
    span mapped = file_map(fd);
    const volatile uint8_t *bytes = mapped.data;
    cut_files_survive(count_warning);
    cr_assert(ftruncate(fd, sizeof ones / 4) == 0);
    cr_expect(bytes[0] == 1 && !warnings);
    cr_expect(bytes[sizeof ones / 2] == 0 && bytes[sizeof ones - 1] == 0 && warnings == 1);
    file_unmap(mapped);
    close(fd);
}
