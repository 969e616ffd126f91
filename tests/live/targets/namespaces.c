#include "targets/namespaces.h"

#include "targets/commands.h"

// The runtime and the app move in too, since the checkout may be under /tmp or closed to others.
static const char FURNISH_AND_RUN[] =
    "set -e\n"
    "[ -z \"$IN_MEMORY\" ] || mount -t tmpfs tmpfs \"$NEW_TMP\"\n"
    "mkdir \"$NEW_TMP/dotnet\" \"$NEW_TMP/app\"\n"
    "mount --bind \"$RUNTIME\" \"$NEW_TMP/dotnet\"\n"
    "mount --bind \"$APP\" \"$NEW_TMP/app\"\n"
    "mount --rbind \"$NEW_TMP\" /tmp\n"
    "mount -t tmpfs tmpfs /var/tmp\n"
    "mount -t tmpfs tmpfs /dev/shm\n"
    "[ -n \"$TMPDIR\" ] && mkdir -m 1777 \"$TMPDIR\" || unset TMPDIR\n"
    "cd /tmp\n"
    "exec \"$@\"\n";

const char *const *in_new_pid_space(const char *const *argv) {
    require_root("to make namespaces");
    return concat_words(WORDS("unshare", "--pid", "--fork", "--kill-child", "--mount-proc"), argv);
}

const char *const *in_pid_space_of(pid_t member, const char *const *argv) {
    return concat_words(WORDS("nsenter", "--target", format("%d", member), "--pid", "--mount"),
                        argv);
}

const char *make_next_pid(pid_t pid) {
    return format("echo %d >/proc/sys/kernel/ns_last_pid", pid - 1);
}

void stop_inside(child *wrapper) {
    CHECK(kill(only_child_of(wrapper->pid), SIGTERM) == 0);
    EXPECT_EXIT(wrapper, DONE);
}

static const char *const *contained_command(container_options options, int major) {
    const char *const *shop = concat_words(
        WORDS("setpriv", format("--reuid=%u", options.user), format("--regid=%u", options.user),
              "--clear-groups", "--pdeathsig=KILL"),
        WORDS("/tmp/dotnet/dotnet", "--fx-version", runtime_version(major), "/tmp/app/Shop.dll"));
    const char *const *furnished = concat_words(WORDS("sh", "-c", FURNISH_AND_RUN, "sh"), shop);
    return options.shares_pids ? concat_words(WORDS("unshare", "--mount"), furnished)
                               : in_new_pid_space(furnished);
}

app container_start(container_options options) {
    require_root("to make namespaces");
    int major = options.runtime ? options.runtime : 8;
    const char *new_tmp = scratch_path(format("container-%zu", count_files(scratch_path("*"))));
    make_folder(new_tmp, 01777);
    app shop = command_start(
        contained_command(options, major),
        (child_options){.environment =
                            WORDS(format("NEW_TMP=%s", new_tmp),
                                  format("IN_MEMORY=%s", options.tmp_on_disk ? "" : "yes"),
                                  format("RUNTIME=%s", dependency(format("runtimes/%d", major))),
                                  format("APP=%s", dependency("apps/Shop")),
                                  format("TMPDIR=%s", options.tmpdir ? options.tmpdir : ""))});
    CHECK(await_ready(&shop) == (options.shares_pids ? shop.process->pid : 1));
    if (!options.shares_pids)
        shop.pid = format("%d", only_child_of(shop.process->pid));
    shop.version = runtime_version(major);
    return shop;
}

const char *container_files(const app *contained) {
    const char *script = "cd \"/proc/$0/root\" && find tmp var/tmp dev/shm -path tmp/dotnet -prune "
                         "-o -path tmp/app -prune -o -print | sort";
    return run_tool(WORDS("sh", "-c", script, contained->pid));
}
