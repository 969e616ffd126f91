#include "rules/mounts.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

#include "support/live.h"

static void enter_private_namespace(void) {
    require_root("to mount in a private namespace");
    if (unshare(CLONE_NEWNS) != 0)
        skip("needs the right to make a mount namespace");
    CHECK(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0);
}

const char *mount_memory_folder(const char *size) {
    // Not in the scratch folder, which could not be removed with a mount inside.
    static const char folder[] = "/dev/shm";
    enter_private_namespace();
    CHECK(mount("tmpfs", folder, "tmpfs", 0, format("size=%s", size)) == 0);
    return folder;
}

/* Returns our cgroup's folder in the covered mount. The patterns pick the lines about it. */
static const char *cover_cgroup(const char *mount_pattern, const char *membership_pattern) {
    const char *mounted = line_matching(read_file("/proc/self/mountinfo"), mount_pattern);
    const char *member = line_matching(read_file("/proc/self/cgroup"), membership_pattern);
    char shown[1024];
    char mount_point[1024];
    if (!*member || sscanf(mounted, "%*s %*s %*s %1023s %1023s", shown, mount_point) != 2)
        return NULL;
    CHECK(mount("tmpfs", mount_point, "tmpfs", 0, NULL) == 0);
    const char *below = strchr(member, '/') + (equal(shown, "/") ? 0 : strlen(shown));
    const char *folder = format("%s%s", mount_point, below);
    run_tool(WORDS("mkdir", "-p", folder));
    return folder;
}

static void write_bytes(const char *folder, const char *name, double bytes) {
    write_file(format("%s/%s", folder, name), format("%.0f\n", bytes));
}

void pretend_cgroup(double limit, double usage) {
    enter_private_namespace();
    const char *v1 = cover_cgroup(" - cgroup .*[ ,]memory(,|$)", "^[0-9]+:[^:]*memory[^:]*:/");
    const char *folder = v1 ? v1 : cover_cgroup(" - cgroup2 ", "^0::/");
    if (!folder)
        skip("needs a mounted cgroup file system");
    write_bytes(folder, v1 ? "memory.limit_in_bytes" : "memory.max", limit);
    write_bytes(folder, v1 ? "memory.usage_in_bytes" : "memory.current", usage);
    write_file(format("%s/memory.stat", folder), "inactive_file 0\ntotal_inactive_file 0\n");
}

void pretend_frozen(void) {
    const char *v1 = cover_cgroup(" - cgroup .*[ ,]freezer(,|$)", "^[0-9]+:[^:]*freezer[^:]*:/");
    const char *folder = v1 ? v1 : cover_cgroup(" - cgroup2 ", "^0::/");
    if (!folder)
        skip("needs a mounted cgroup file system");
    write_file(format("%s/%s", folder, v1 ? "freezer.state" : "cgroup.events"),
               v1 ? "FROZEN\n" : "frozen 1\n");
}
