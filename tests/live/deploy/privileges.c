#include <linux/capability.h>

#include "deploy/node.h"

static child *start_collecting(pid_t pids, deployment wanted) {
    return image_start(pids, wanted, WORDS("collect", "-n", "Shop", "-o", "-", QUICKLY));
}

static child *start_dumping(pid_t pids, deployment wanted) {
    const char *path = format("%s/shop.dmp", wanted.volume);
    return image_start(pids, wanted, WORDS("dump", "-n", "Shop", "--type", "mini", "-o", path));
}

static void check_counters(pid_t pids, deployment wanted) {
    child *collector = start_collecting(pids, wanted);
    CHECK(await_samples(collector, collector->stdout_path, HEAP, 1).last > 0);
    EXPECT_CLEAN_STOP(collector);
}

static void check_dump(pid_t pids, deployment wanted) {
    EXPECT_EXIT(start_dumping(pids, wanted), DONE);
    check_dumps_in(volume_folder(), 1);
    CHECK(count_files(scratch_path("shop-tmp/.clrwatch-*")) == 0);
}

// Yama, where it is on, lets only a holder of CAP_SYS_PTRACE read a process that is not its child.
static void check_dump_from_memory(pid_t pids, deployment wanted) {
    const char *path = format("%s/own", wanted.volume);
    bool may = (wanted.granted.capabilities & CAPABILITY(CAP_SYS_PTRACE)) ||
               !matches(read_file("/proc/sys/kernel/yama/ptrace_scope"), "[1-3]");
    child *run =
        image_start(pids, wanted, WORDS("dump", "-n", "Shop", "--source", "memory", "-o", path));
    EXPECT_EXIT_SAYING(run, may ? DONE : UNREACHABLE, may ? "paused for" : "CAP_SYS_PTRACE");
    if (may)
        check_whole_dump(format("%s/own", volume_folder()));
}

static deployment without(deployment wanted, int capability) {
    wanted.granted.capabilities &= ~CAPABILITY(capability);
    return wanted;
}

LIVE_TEST(deploy, a_sidecar_needs_no_capability_but_the_apps_user_and_group) {
    node machine = node_start();
    deployment wanted = sidecar();
    app shop = pod_start_shop(machine, &wanted);
    CHECK(wanted.granted.user != 0 && wanted.granted.capabilities == 0);
    check_counters(machine.pod_pids, wanted);
    check_dump(machine.pod_pids, wanted);
    // createdump wrote straight into the volume.
    CHECK(contains(child_stdout(shop.process), format("to file %s/", wanted.volume)));
    check_dump_from_memory(machine.pod_pids, wanted);

    deployment other_user = wanted;
    other_user.granted.user++;
    EXPECT_EXIT_SAYING(start_collecting(machine.pod_pids, other_user), UNREACHABLE, "belongs to");
    deployment other_group = wanted;
    other_group.granted.group++;
    EXPECT_EXIT_SAYING(start_collecting(machine.pod_pids, other_group), UNREACHABLE,
                       "another group");
    app_exit(&shop);
}

LIVE_TEST(deploy, a_daemonset_needs_each_of_its_capabilities) {
    node machine = node_start();
    app shop = pod_start_shop(machine, NULL);
    pid_t pids = machine.host_pids;
    deployment wanted = daemonset();
    CHECK(systemd_unit().granted.capabilities == wanted.granted.capabilities);

    EXPECT_EXIT_SAYING(start_collecting(pids, without(wanted, CAP_SYS_PTRACE)), UNREACHABLE,
                       "may not look into it");
    EXPECT_EXIT_SAYING(start_collecting(pids, without(wanted, CAP_DAC_OVERRIDE)), UNREACHABLE,
                       "CAP_DAC_OVERRIDE");
    check_counters(pids, without(wanted, CAP_CHOWN));
    EXPECT_EXIT_SAYING(start_dumping(pids, without(wanted, CAP_CHOWN)), NO_CAPTURE, "CAP_CHOWN");
    check_dump(pids, wanted);
    check_dump_from_memory(pids, without(wanted, CAP_CHOWN));
    app_exit(&shop);
}
