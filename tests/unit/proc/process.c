#include "proc/identity.h"
#include "proc/root.h"
#include "proc/usage_reader.h"
#include "support/expect.h"
#include "support/folder.h"

#include <fcntl.h>
#include <unistd.h>

#define IDENTIFY(who, arguments, executable)                                                       \
    identity_parse((span){(const uint8_t *)(arguments), sizeof(arguments)}, executable, who)

Test(identity, names_a_process_by_its_entry_assembly) {
    identity who;
    IDENTIFY(&who, "dotnet\0exec\0--depsfile\0x.json\0/srv/My.Shop.dll\0other.dll",
             "/usr/lib/dotnet/dotnet");
    expect_text(who.name, "My.Shop");
    cr_expect(identity_matches(&who, "my.shop") && identity_matches(&who, "MY.SHOP.DLL") &&
              identity_matches(&who, "dotnet"));
    cr_expect(!identity_matches(&who, "Shop") && !identity_matches(&who, "other"));
    IDENTIFY(&who, "./Shop\0plugin.dll", "/srv/Shop");
    expect_text(who.name, "Shop");
    expect_text(who.command, "./Shop plugin.dll");
    IDENTIFY(&who, "dotnet\0test\0Tests.dll", NULL);
    expect_text(who.name, "dotnet");
}

Test(identity, finds_a_containers_id) {
    identity_label label = identity_container_in_cgroups(
        "0::/kubepods/pod12ab-34/"
        "cri-containerd-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope\n");
    expect_text(label.text, "0123456789ab");
    expect_text(identity_container_in_cgroups("0::/system.slice/shop.service\n").text, "");
}

Test(fields, a_name_cannot_fake_the_fields_after_it) {
    process_stat stat;
    cr_assert(fields_parse_stat(
        "7 (a) Z 9 (b) S 1 7 7 0 -1 4194304 1 0 0 0 30 12 0 0 20 0 9 0 83712 5 6", &stat));
    cr_expect(stat.state == 'S' && stat.parent == 1 && stat.cpu_ticks == 42 &&
              stat.start_ticks == 83712);
    cr_expect_not(fields_parse_stat("7 (a) S 1 7", &stat));
    expect_near(fields_number("Name:\tVmRSS: 1\nVmRSS:\t  52 kB\n", "VmRSS:"), 52);
}

Test(root, no_link_leads_out_of_it, .init = folder_enter, .fini = folder_leave) {
    folder_write("secret", "outside");
    folder_write("root/tmp/file", "inside");
    cr_assert(symlink("../../secret", "root/tmp/up") == 0 && symlink("/etc", "root/etc") == 0);
    int root = open("root", O_PATH | O_CLOEXEC);
    int (*const openers[])(int, const char *, int) = {root_open_path, root_open_path_without_links};
    for (size_t i = 0; i < 2; i++) {
        cr_expect_geq(openers[i](root, "/tmp/file", O_RDONLY), 0);
        cr_expect_lt(openers[i](root, "/tmp/up", O_PATH), 0);
        cr_expect_lt(openers[i](root, "/../secret", O_RDONLY), 0);
        cr_expect_lt(openers[i](root, "/etc/passwd", O_RDONLY), 0);
    }
}

Test(usage, follows_a_process_as_it_changes) {
    const unsigned parts = USAGE_STATUS | USAGE_FDS | USAGE_CGROUP | USAGE_THREAD_CPU;
    const size_t size = 64 << 20;
    process self;
    error err;
    cr_assert(process_open(&self, getpid(), &err));
    usage_reader *reader = usage_reader_new(&self);
    process_usage before;
    process_usage after;
    process_usage quick;
    cr_assert(usage_reader_read(reader, parts, 1000000000, &before));
    cr_expect(isnan(before.cpu));
    volatile char *block = malloc(size);
    for (size_t at = 0; at < size; at += 4096)
        block[at] = 1;
    cr_assert(dup(STDIN_FILENO) >= 0 && usage_reader_read(reader, parts, 11000000000, &after));
    cr_assert(usage_reader_read(reader, USAGE_PAGES, 0, &quick));
    cr_expect(after.rss_anon - before.rss_anon > 0.9 * (double)size && after.fds == before.fds + 1);
    cr_expect(after.cpu > 0 && after.cpu_thread <= after.cpu && after.limit > after.rss);
    cr_expect(fabs(quick.rss - after.rss) < 4e6 && fabs(quick.rss_anon - after.rss_anon) < 4e6);
    free((void *)block);
    usage_reader_free(reader);
    process_close(&self);
}
