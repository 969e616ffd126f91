#include "support/dumps.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/app.h"
#include "support/check.h"
#include "support/files.h"
#include "support/scratch.h"

void check_whole_dump(const char *path) {
    struct stat status = file_status(path);
    CHECK_MSG((status.st_mode & 07777) == 0600, "%s has mode %o", path, status.st_mode & 07777);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header;
    CHECK(pread(fd, &header, sizeof header, 0) == sizeof header);
    CHECK(memcmp(header.e_ident, ELFMAG, SELFMAG) == 0);
    CHECK(header.e_type == ET_CORE && header.e_phnum > 1);
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        CHECK(pread(fd, &segment, sizeof segment, offset) == sizeof segment);
        CHECK_MSG(segment.p_offset + segment.p_filesz <= (size_t)status.st_size, "%s is cut short",
                  path);
    }
    close(fd);
}

void check_dumps_in(const char *folder, unsigned count) {
    const char *dumps = format("%s/*.dmp", folder);
    CHECK_MSG(count_files(dumps) == count, "%zu dumps, not %u", count_files(dumps), count);
    if (count > 0)
        check_whole_dump(first_file(dumps));
    CHECK(count_files(format("%s/.clrwatch-*", folder)) == 0);
    CHECK(count_files(scratch_path("tmp/.clrwatch-*")) == 0);
    CHECK(count_files(scratch_path("target/*")) == 0);
}

long count_objects_in_dump(const char *path, const char *type) {
    const char *home = scratch_path("analyzer");
    if (!exists(home))
        make_folder(home, 0700);
    // With no symbol server, the analyzer stays off the network.
    child *analyzer =
        child_start(WORDS(dependency("tools/dotnet-dump"), "analyze", path, "-c",
                          "setsymbolserver -disable", "-c", "dumpheap -stat", "-c", "exit"),
                    (child_options){.environment = WORDS(
                                        format("DOTNET_ROOT=%s", dependency("sdk")),
                                        format("HOME=%s", home), "DOTNET_ROLL_FORWARD=Major")});
    CHECK(child_wait(analyzer) == 0);
    CHECK(contains(child_stdout(analyzer), "System.String"));

    // The columns are: method table, count, total size, type. Numbers have thousands separators.
    const char *row = line_matching(child_stdout(analyzer), format("^[0-9a-f]+ .* %s *$", type));
    const char *at = row + strcspn(row, " ");
    long count = 0;
    for (at += strspn(at, " "); *at && *at != ' '; at++) {
        if (*at != ',')
            count = count * 10 + (*at - '0');
    }
    return count;
}

const char *runtime_with_createdump(const char *script) {
    const char *root = copy_runtime(8);
    const char *createdump = first_file(format("%s/shared/*/*/createdump", root));
    CHECK(createdump && rename(createdump, format("%s.real", createdump)) == 0);
    write_file(createdump, format("#!/bin/sh\n%s\n", script));
    CHECK(chmod(createdump, 0755) == 0);
    return root;
}
