#include "deploy/node.h"

#include "install/dist.h"

#include <fcntl.h>
#include <grp.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "targets/commands.h"
#include "targets/namespaces.h"

typedef struct {
    const char *root;
    const char *const *binds; /* pairs: a folder of ours, and its place under `root` */
    privileges granted;
} container;

// For enter_container, which can take no argument.
static container starting;

static void enter_private_network(void) {
    if (unshare(CLONE_NEWNET) != 0)
        skip("needs the right to make a network namespace");
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    CHECK(ioctl(fd, SIOCSIFFLAGS, &loopback) == 0);
    close(fd);
}

node node_start(void) {
    release_binary();
    const char *const *pause = WORDS("sh", "-c", "echo ready; exec sleep infinity");
    const char *const *nested = in_new_pid_space(in_new_pid_space(pause));
    enter_private_network();
    child *holder = child_start(nested, (child_options){0});
    WAIT_FOR(holder, contains(child_stdout(holder), "ready"));
    pid_t host_pids = only_child_of(holder->pid);
    return (node){.host_pids = host_pids, .pod_pids = only_child_of(host_pids)};
}

const char *volume_folder(void) {
    return scratch_path("volume");
}

static bool mount_root(void) {
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount(starting.root, starting.root, NULL, MS_BIND, NULL) != 0 || chdir(starting.root) != 0)
        return false;
    for (const char *const *bind = starting.binds; *bind; bind += 2) {
        if (mount(bind[0], bind[1], NULL, MS_BIND | MS_REC, NULL) != 0)
            return false;
    }
    return mount("proc", "proc", "proc", 0, NULL) == 0 &&
           mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) == 0 &&
           mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0;
}

// After exec, root has what is left of the bounding set, and any other user has nothing.
static bool drop_privileges(privileges granted) {
    for (int number = 0; prctl(PR_CAPBSET_READ, number) >= 0; number++) {
        if (!(granted.capabilities & CAPABILITY(number)) && prctl(PR_CAPBSET_DROP, number) != 0)
            return false;
    }
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && setgroups(0, NULL) == 0 &&
           setgid(granted.group) == 0 && setuid(granted.user) == 0;
}

static bool enter_container(void) {
    return mount_root() && drop_privileges(starting.granted);
}

static container new_container(const char *name, privileges granted) {
    const char *root = scratch_path(name);
    run_tool(WORDS("mkdir", "-p", format("%s/proc", root)));
    return (container){.root = root, .binds = concat_words(NULL, NULL), .granted = granted};
}

static void add_mount(container *box, const char *folder, const char *inside) {
    const char *place = format("%s%s", box->root, inside);
    run_tool(WORDS("mkdir", "-p", place));
    box->binds = concat_words(box->binds, WORDS(folder, place));
}

static void add_volume(container *box, const deployment *owner) {
    if (!exists(volume_folder()))
        make_folder(volume_folder(), owner->volume_mode);
    add_mount(box, volume_folder(), owner->volume);
}

static void bear_children_among(const char *process) {
    int pids = open(format("/proc/%s/ns/pid", process), O_RDONLY | O_CLOEXEC);
    CHECK(setns(pids, CLONE_NEWPID) == 0);
    close(pids);
}

static app container_run(container box, pid_t pids, const char *const *argv) {
    starting = box;
    bear_children_among(format("%d", pids));
    app started = command_start(argv, (child_options){.prepare = enter_container,
                                                      .folder = "/",
                                                      .environment = WORDS("TMPDIR=/tmp")});
    bear_children_among("self");
    return started;
}

app pod_start_shop(node machine, const deployment *shared) {
    container box = new_container("shop", sidecar().granted);
    for (const char *const *folder = WORDS("/usr", "/lib", "/lib64", "/dev", "/sys"); *folder;
         folder++) {
        if (exists(*folder))
            add_mount(&box, *folder, *folder);
    }
    make_folder(scratch_path("shop-tmp"), 01777);
    add_mount(&box, scratch_path("shop-tmp"), "/tmp");
    add_mount(&box, dependency("runtimes/8"), "/dotnet");
    add_mount(&box, dependency("apps/Shop"), "/app");
    if (shared)
        add_volume(&box, shared);
    app shop =
        container_run(box, machine.pod_pids,
                      WORDS("/dotnet/dotnet", "--fx-version", runtime_version(8), "/app/Shop.dll"));
    await_ready(&shop);
    return shop;
}

child *image_start(pid_t pids, deployment wanted, const char *const *arguments) {
    container box = new_container("image", wanted.granted);
    const char *file = format("%s%s", box.root, example_value("Dockerfile", "\nCOPY clrwatch "));
    if (!exists(file)) {
        copy_tree(release_binary(), file);
        CHECK(chmod(file, 0755) == 0);
    }
    if (wanted.volume)
        add_volume(&box, &wanted);
    return container_run(box, pids, concat_words(dockerfile_words("ENTRYPOINT"), arguments))
        .process;
}
