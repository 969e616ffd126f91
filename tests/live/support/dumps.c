#include "support/dumps.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/app.h"
#include "support/check.h"
#include "support/clrwatch.h"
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

const char *dump_process(const char *pid, const char *type) {
    const char *path = format("%s-%s", pid, type);
    EXPECT_EXIT(CLRWATCH("dump", "-p", pid, "--type", type, "-o", path, "--overwrite"), DONE);
    return path;
}

static child *start_tool(const char *const *argv) {
    const char *home = scratch_path("analyzer");
    if (!exists(home))
        make_folder(home, 0700);
    return child_start(
        argv, (child_options){.environment = WORDS(
                                  format("DOTNET_ROOT=%s", dependency("sdk")),
                                  format("PATH=%s:/usr/bin:/bin", dependency("sdk")),
                                  format("HOME=%s", home), "DOTNET_ROLL_FORWARD=Major",
                                  "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
                                  "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")});
}

static const char *output_of(child *tool) {
    CHECK(child_wait(tool) == 0);
    return child_stdout(tool);
}

const char *run_sos(const char *path, const char *command) {
    // With no symbol server, the analyzer stays off the network.
    return output_of(start_tool(WORDS(dependency("tools/dotnet-dump"), "analyze", path, "-c",
                                      "setsymbolserver -disable", "-c", command, "-c", "exit")));
}

const char *run_oracle(const char *const *arguments) {
    return output_of(start_tool(concat_words(
        WORDS(dependency("sdk/dotnet"), dependency("apps/Oracle/Oracle.dll")), arguments)));
}

const char *powershell_start(void) {
    const char *script = "class Emitted { [int]$Size }; $kept = [Emitted]::new(), (Get-Process); "
                         "$PID; Start-Sleep 1000";
    child *shell = start_tool(WORDS(dependency("tools/pwsh"), "-NoProfile", "-Command", script));
    WAIT_FOR(shell, matches(whole_lines(child_stdout(shell)), "^[0-9]+$"));
    const char *pid = line_matching(child_stdout(shell), "^[0-9]+$");
    kill_at_teardown((pid_t)strtol(pid, NULL, 10));
    WAIT_FOR(shell, contains(PEEK("stacks", "-p", pid), "StartSleepCommand"));
    return pid;
}

const char *web_start_under_load(int runtime) {
    static const char without_end[] = "get 100000000\n";
    app web = app_start(
        (app_options){.name = "Web", .runtime = runtime, .environment = WORDS(FIXED_HEAP_COUNT)});
    app_do(&web, "get 200");
    CHECK(write(web.command_fd, without_end, strlen(without_end)) == (ssize_t)strlen(without_end));
    return web.pid;
}

long count_objects_in_dump(const char *path, const char *type) {
    const char *table = run_sos(path, "dumpheap -stat");
    CHECK(contains(table, "System.String"));

    // The columns are: method table, count, total size, type. Numbers have thousands separators.
    const char *row = line_matching(table, format("^[0-9a-f]+ .* %s *$", type));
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
