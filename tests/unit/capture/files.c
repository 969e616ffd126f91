#include "base/file.h"
#include "capture/core_file.h"
#include "capture/dump_plan.h"
#include "support/expect.h"
#include "support/folder.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

TestSuite(dump_files, .init = folder_enter, .fini = folder_leave);

static int write_core(bool many_segments) {
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr section;
        Elf64_Phdr segments[2];
        char data[100];
    } core = {.header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64},
                         .e_type = ET_CORE,
                         .e_shoff = 64,
                         .e_phoff = 128,
                         .e_phnum = many_segments ? PN_XNUM : 2},
              .section.sh_info = 2,
              .segments = {{.p_offset = 300, .p_filesz = 40}, {.p_offset = 240, .p_filesz = 60}}};
    int fd = open("core", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    cr_assert_eq(write(fd, &core, 340), 340);
    return fd;
}

Test(dump_files, a_core_cut_at_any_byte_is_not_whole) {
    for (int many_segments = 0; many_segments <= 1; many_segments++) {
        int fd = write_core(many_segments);
        error err;
        cr_assert(core_file_check(fd, &err));
        for (off_t size = 339; size >= 0; size--)
            cr_assert(ftruncate(fd, size) == 0 && !core_file_check(fd, &err), "size %d", (int)size);
        close(fd);
    }
}

Test(dump_files, a_name_keeps_only_harmless_characters) {
    buffer path = {0};
    destination_name_capture(&path, "out", "-a b/..\x1b%\xc3\xa9.C_1", 42, 1769851800050, "3",
                             ".dmp");
    expect_text(path.data, "out/_a_b_..___.C_1-42-20260131T093000Z-3.dmp");
    buffer_free(&path);
}

Test(dump_files, a_name_taken_meanwhile_costs_neither_file) {
    destination place;
    staging_dir draft;
    error err;
    buffer text = {0};
    cr_assert(destination_open(&place, "x.dmp", false, &err) &&
              staging_dir_create(&draft, place.folder));
    int file = openat(draft.folder, "partial", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    folder_write("x.dmp", "theirs");
    cr_assert(destination_publish(&place, &draft, "partial", file, &err));
    expect_text(place.path.data, "x.dmp.1");
    struct stat status;
    cr_expect(stat("x.dmp.1", &status) == 0 && (status.st_mode & 0777) == 0600);
    cr_assert(file_read_at(AT_FDCWD, "x.dmp", 100, &text));
    expect_text(text.data, "theirs");
    staging_dir_remove(&draft);
    cr_expect_neq(access(draft.name, F_OK), 0);
    destination_close(&place);
    buffer_free(&text);
}

Test(dump_files, a_link_in_place_of_the_dump_is_not_followed) {
    staging_dir draft;
    folder_write("secret", "ours");
    cr_assert(staging_dir_create(&draft, open(".", O_PATH | O_CLOEXEC)));
    cr_assert(symlinkat("../secret", draft.folder, "soft") == 0 &&
              linkat(AT_FDCWD, "secret", draft.folder, "hard", 0) == 0);
    cr_expect(staging_dir_open_file(&draft, "soft", geteuid()) < 0 &&
              staging_dir_open_file(&draft, "hard", geteuid()) < 0);
    staging_dir_remove(&draft);
    cr_expect_eq(access("secret", F_OK), 0);
}

Test(dump_files, a_link_swapped_in_after_the_check_is_not_published) {
    destination place;
    staging_dir draft;
    error err;
    cr_assert(destination_open(&place, "x.dmp", false, &err) &&
              staging_dir_create(&draft, place.folder));
    int file = write_core(false);
    cr_assert_eq(symlinkat("/etc/passwd", draft.folder, "partial"), 0);
    cr_assert(destination_publish(&place, &draft, "partial", file, &err));
    struct stat status;
    cr_expect(lstat("x.dmp", &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 340);
    staging_dir_remove(&draft);
    destination_close(&place);
}

Test(dump_files, one_that_turns_out_larger_than_the_cap_is_not_kept) {
    dump_plan plan = {.staging = NO_STAGING_DIR};
    error err;
    double bytes = 0;
    cr_assert(destination_open(&plan.place, "x.dmp", false, &err) &&
              staging_dir_create(&plan.staging, plan.place.folder));
    close(write_core(false));
    cr_assert_eq(renameat(AT_FDCWD, "core", plan.staging.folder, "partial"), 0);
    cr_expect_not(
        dump_plan_finish(&plan.place, &plan.staging, "partial", geteuid(), 339, &bytes, &err));
    expect_part(err.cause, "--max-dump-bytes");
    cr_expect_neq(access("x.dmp", F_OK), 0);
    dump_plan_close(&plan);
}
