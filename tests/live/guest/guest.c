#include "guest/guest.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "install/dist.h"
#include "support/arena.h"

enum {
    POLL_MICROSECONDS = 50000,
    LONGEST_LINE = 4000 /* that a terminal takes */
};

static const char STATUS_MARK[] = "\n=== status ";

// The last line only makes emulation quicker.
static const char KERNEL_OPTIONS[] =
    "root=/dev/nvme0n1 rw rootwait init=/init console=ttyS0 loglevel=1 panic=-1 "
    "mitigations=off init_on_alloc=0 hardened_usercopy=off clearcpuid=rep_good cryptomgr.notests";

static child *qemu;
static int command_fd;
static size_t console_offset;

// The waits in this file end with the test's own timeout. Those in the guest go by its clock.
static void run_slow_tool(const char *const *argv) {
    child *tool = child_start(argv, (child_options){0});
    while (child_running(tool))
        usleep(POLL_MICROSECONDS);
    CHECK_MSG(tool->exit_code == 0, "%s failed", argv[0]);
}

static void add_runtime(const char *root, int major) {
    const char *from = dependency(format("runtimes/%d", major));
    const char *framework = first_file(format("%s/shared/Microsoft.NETCore.App/%d.*", from, major));
    CHECK(framework);
    for (const char *const *part = WORDS("dotnet", "host", framework + strlen(from) + 1); *part;
         part++)
        copy_tree(format("%s/%s", from, *part), format("%s/dotnet/%d/%s", root, major, *part));
}

static void make_disk(void) {
    const char *root = scratch_path("root");
    copy_tree(dependency("guest/root"), root);
    copy_tree(dependency("apps/Tenant"), format("%s/app", root));
    copy_tree(release_binary(), format("%s/bin/clrwatch", root));
    copy_tree(CLRWATCH_SOURCE_DIR "/tests/live/guest/init", format("%s/init", root));
    add_runtime(root, 8);
    add_runtime(root, 10);
    // With no journal, the disk can be read from outside after a sync.
    run_slow_tool(WORDS("/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root,
                        scratch_path("disk"), "4G"));
}

static const char *unread_console(void) {
    return whole_lines(child_stdout(qemu) + console_offset);
}

static guest_result await_result(void) {
    for (size_t mark = arena_mark(); !contains(unread_console(), STATUS_MARK);
         arena_release(mark)) {
        CHECK_MSG(child_running(qemu), "the guest has stopped");
        usleep(POLL_MICROSECONDS);
    }
    const char *text = unread_console();
    const char *end = strstr(text, STATUS_MARK);
    console_offset += strlen(text);
    return (guest_result){.status = (int)strtol(end + strlen(STATUS_MARK), NULL, 10),
                          .output = format("%.*s", (int)(end - text), text)};
}

void guest_boot(void) {
    const char *kernel = dependency("guest/kernel");
    make_disk();
    pipe_ends commands = open_pipe();
    // With -icount the guest's clock counts instructions, so a busy host does not make it time out.
    // The kernel does not get a second processor started in that mode.
    qemu = child_start(
        WORDS("qemu-system-x86_64", "-accel", "tcg", "-icount", "shift=0", "-cpu", "Nehalem",
              "-smp", "1", "-m", "2048", "-nic", "none", "-display", "none", "-monitor", "none",
              "-serial", "stdio", "-no-reboot", "-kernel", kernel, "-drive",
              format("file=%s,format=raw,if=none,id=disk,cache=unsafe", scratch_path("disk")),
              "-device", "nvme,drive=disk,serial=1", "-append", KERNEL_OPTIONS),
        (child_options){.stdin_fd = commands.read_fd});
    close(commands.read_fd);
    command_fd = commands.write_fd;
    CHECK(await_result().status == 0);
}

guest_result guest_try(const char *command) {
    const char *line = format("%s\n", command);
    CHECK(strlen(line) < LONGEST_LINE && count_of(line, "\n") == 1);
    CHECK(write(command_fd, line, strlen(line)) == (ssize_t)strlen(line));
    return await_result();
}

const char *guest_run_at(const char *file, int line, const char *command) {
    guest_result result = guest_try(command);
    if (result.status != 0)
        fail_at(file, line,
                format("status %d from: %s\n%s%s", result.status, command, result.output,
                       guest_try("describe_case").output));
    return result.output;
}

double guest_number_at(const char *file, int line, const char *command) {
    const char *output = guest_run_at(file, line, command);
    char *end;
    double number = strtod(output, &end);
    if (end == output)
        fail_at(file, line, format("no number from: %s\n%s", command, output));
    return number;
}

void guest_begin_case(const char *name) {
    remember_screen(format("case: %s\n", name));
    GUEST("reset");
}

void guest_check_dump_in(const char *folder) {
    const char *hidden = GUEST("find %s /tmp -name '.clrwatch-*'", folder);
    CHECK_MSG(!*hidden, "left behind: %s", hidden);
    const char *dumps = GUEST("ls %s/*.dmp && sync", folder);
    CHECK_MSG(count_of(dumps, "\n") == 1, "not one dump: %s", dumps);
    run_slow_tool(WORDS("/sbin/debugfs", "-c", "-R",
                        format("dump -p %s copy.dmp", line_matching(dumps, ".")),
                        scratch_path("disk")));
    check_whole_dump("copy.dmp");
    CHECK(unlink("copy.dmp") == 0);
}

void guest_check_app_survived(void) {
    GUEST("ask ping && ask exit 7 && await_end $target");
    int code = guest_try("wait $target").status;
    CHECK_MSG(code == 7, "the app ended with %d\n%s", code, GUEST("describe_case"));
}
