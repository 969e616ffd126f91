#include "proc/cgroup.h"

#include "base/clock.h"
#include "support/expect.h"
#include "support/folder.h"
#include "support/seeded.h"

#include <fcntl.h>
#include <unistd.h>

TestSuite(cgroup, .init = folder_enter, .fini = folder_leave);

static const char v2_mount[] = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                               "30 20 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";

static cgroup open_here(const char *memberships, const char *mounts) {
    cgroup group;
    int root = open(".", O_PATH | O_CLOEXEC);
    cgroup_open_in(&group, root, memberships, mounts);
    close(root);
    return group;
}

Test(cgroup, version_2_takes_the_least_limit_among_the_ancestors) {
    folder_write("cg/pods/memory.max", "1000\n");
    folder_write("cg/pods/memory.current", "950\n");
    folder_write("cg/pods/memory.stat", "inactive_file 30\n");
    folder_write("cg/pods/app/memory.max", "max\n");
    folder_write("cg/pods/app/memory.current", "400\n");
    folder_write("cg/pods/app/memory.stat", "anon 300\nactive_file 7\ninactive_file 25\n");
    cgroup group = open_here("0::/pods/app\n", v2_mount);
    cgroup_memory memory = cgroup_read(&group);
    cr_expect(memory.usage == 400 && memory.inactive_file == 25 && memory.limit == 1000);
    /* Its siblings have used up most of what the parent allows. */
    expect_near(cgroup_headroom(&group), 80);
    cgroup_close(&group);
}

Test(cgroup, each_limit_is_held_against_its_own_cgroups_use_less_idle_cache) {
    folder_write("cg/pods/memory.max", "10000\n");
    folder_write("cg/pods/memory.current", "9900\n");
    folder_write("cg/pods/memory.stat", "file_mapped 100\ninactive_file 200\nactive_file 800\n");
    folder_write("cg/pods/app/memory.max", "max\n");
    folder_write("cg/pods/app/memory.high", "1000\n");
    folder_write("cg/pods/app/memory.current", "600\n");
    cgroup group = open_here("0::/pods/app\n", v2_mount);
    cgroup_fill fill = cgroup_read_fill(&group);
    expect_near(fill.fullest.used / fill.fullest.limit, 0.9);
    expect_near(gauge_left(fill.tightest), 400);
    cr_expect(isinf(cgroup_own_limit(&group)));
    cgroup_close(&group);
}

Test(cgroup, version_1_wins_where_both_are_mounted_and_knows_hidden_ancestors) {
    folder_write("my mem/memory.limit_in_bytes", "9223372036854771712\n");
    folder_write("my mem/memory.usage_in_bytes", "500\n");
    folder_write("my mem/memory.stat",
                 "inactive_file 1\nhierarchical_memory_limit 2000\ntotal_inactive_file 100\n");
    cgroup group =
        open_here("5:cpu,memoryless:/other\n4:blkio,memory:/docker/abc\n0::/\n",
                  "30 20 0:26 / /cg rw - cgroup2 cgroup2 rw\n"
                  "31 20 0:27 /docker/abc /cpu rw - cgroup cgroup rw,cpu\n"
                  "32 20 0:28 /docker/abc /my\\040mem rw - cgroup cgroup rw,blkio,memory\n");
    cgroup_memory memory = cgroup_read(&group);
    cr_expect(group.version == 1 && memory.usage == 500 && memory.inactive_file == 100 &&
              memory.limit == 2000);
    expect_near(cgroup_headroom(&group), 1600);
    cgroup_close(&group);
}

static cgroup_memory follow_after(int seconds, const char *use, double own_bytes,
                                  const char *limit) {
    folder_write("cg/memory.max", "max\n");
    folder_write("cg/memory.current", "1100\n");
    folder_write("cg/memory.stat", "inactive_file 100\n");
    cgroup group = open_here("0::/\n", v2_mount);
    cgroup_follower follower = {0};
    cr_expect_eq(cgroup_follow(&group, &follower, 500, NS_PER_S).inactive_file, 100);
    folder_write("cg/memory.max", limit);
    folder_write("cg/memory.current", use);
    folder_write("cg/memory.stat", "inactive_file 105\n");
    cgroup_memory memory = cgroup_follow(&group, &follower, own_bytes, (1 + seconds) * NS_PER_S);
    cgroup_close(&group);
    return memory;
}

Test(cgroup, the_cache_is_not_read_again_while_our_own_growth_explains_the_use) {
    cgroup_memory memory = follow_after(1, "1405\n", 800, "max\n");
    cr_expect(memory.usage == 1405 && memory.inactive_file == 100 && isinf(memory.limit));
}

Test(cgroup, the_cache_is_read_again_after_other_change_or_a_while_or_under_a_limit) {
    cr_expect_eq(follow_after(1, "1150\n", 500, "max\n").inactive_file, 105);
    cr_expect_eq(follow_after(1, "1100\n", 550, "max\n").inactive_file, 105);
    cr_expect_eq(follow_after(CGROUP_MOST_LAG_S, "1100\n", 500, "max\n").inactive_file, 105);
    cgroup_memory limited = follow_after(1, "1100\n", 500, "9000\n");
    cr_expect(limited.inactive_file == 105 && limited.limit == 9000);
}

Test(cgroup, without_a_limit_or_a_controller_nothing_is_made_up) {
    folder_write("cg/cgroup.procs", "");
    cgroup group = open_here("0::/\n", v2_mount);
    cgroup_memory memory = cgroup_read(&group);
    cr_expect(isnan(memory.usage) && isinf(memory.limit) && isinf(cgroup_headroom(&group)));
    cgroup_close(&group);
}

Test(cgroup, a_freeze_shows_in_either_version) {
    const char *mounts = "30 20 0:26 / /cg rw - cgroup2 cgroup2 rw\n31 20 0:27 / /fz rw - cgroup "
                         "cgroup rw,freezer\n";
    const char *const cases[][2] = {{"THAWED\n", "frozen 0\n"},
                                    {"FROZEN\n", "frozen 0\n"},
                                    {"THAWED\n", "populated 1\nfrozen 1\n"}};
    int root = open(".", O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < 3; i++) {
        folder_write("fz/app/freezer.state", cases[i][0]);
        folder_write("cg/app/cgroup.events", cases[i][1]);
        cr_expect_eq(cgroup_is_frozen_in(root, "6:freezer:/app\n0::/app\n", mounts), i > 0);
    }
}

Test(cgroup, one_outside_our_namespace_is_not_taken_for_our_own) {
    folder_write("cg/memory.current", "1\n");
    cr_expect_eq(open_here("0::/../sibling\n", v2_mount).version, 0);
}

Test(cgroup, damaged_tables_open_the_right_folder_or_none) {
    folder_write("cg/app/memory.current", "400\n");
    seeded random = {6};
    for (int round = 0; round < 3000; round++) {
        buffer texts[2] = {0};
        buffer_add_text(&texts[0], "3:cpu:/x\n0::/app\n");
        buffer_add_text(&texts[1], v2_mount);
        seeded_damage(&random, &texts[round % 2]);
        cgroup group = open_here(texts[0].data, texts[1].data);
        double usage = cgroup_read(&group).usage;
        if (!isnan(usage) && usage != 400)
            cr_assert_fail("round %d", round);
        cgroup_close(&group);
        buffer_free(&texts[0]);
        buffer_free(&texts[1]);
    }
}

Test(cgroup, the_task_limit_is_the_least_among_the_ancestors) {
    folder_write("cg/pods/pids.max", "500\n");
    folder_write("cg/pods/app/pids.max", "max\n");
    int root = open(".", O_PATH | O_CLOEXEC);
    cr_expect(cgroup_tasks_in(root, "0::/pods/app\n", v2_mount).limit == 500);
    cr_expect(isinf(cgroup_tasks_in(root, "0::/\n", v2_mount).limit));
    cr_expect(isinf(cgroup_tasks_in(root, "", "").limit));
    close(root);
}
