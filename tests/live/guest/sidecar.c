/* The pod of examples/deploy/sidecar.yaml, made of three containers in crun. */
#include <stdlib.h>

#include "deploy/examples.h"
#include "guest/guest.h"

enum {
    APP_LIMIT = 400 * MEBIBYTE,
    SIDECAR_LIMIT = 128 * MEBIBYTE
};

typedef struct {
    const char *name; /* also of its cgroup, under $pod */
    const char *const *arguments;
    const char *const *binds; /* pairs: a path in the guest, and its place in the container */
    int limit;
    bool has_tmp;
} container;

static json_t *list_of(const char *const *words) {
    json_t *list = json_parse("[]");
    for (; *words; words++)
        json_array_append_new(list, json_string(*words));
    return list;
}

static void add_mount(json_t *mounts, const char *type, const char *source, const char *place,
                      const char *option) {
    json_array_append_new(mounts, json_pack("{ss ss ss s[s]}", "type", type, "source", source,
                                            "destination", place, "options", option));
}

static json_t *mounts_of(container box) {
    json_t *mounts = json_parse("[]");
    add_mount(mounts, "proc", "proc", "/proc", "nosuid");
    add_mount(mounts, "tmpfs", "tmpfs", "/dev", "mode=755");
    add_mount(mounts, "sysfs", "sysfs", "/sys", "ro");
    add_mount(mounts, "cgroup", "cgroup", "/sys/fs/cgroup", "ro");
    for (const char *const *bind = box.binds; *bind; bind += 2)
        add_mount(mounts, "bind", bind[0], bind[1], "rbind");
    return mounts;
}

// Each has mounts and a view of the cgroups of its own. With no `pod_pid`, it makes the pod's pids.
static json_t *namespaces_of(int pod_pid) {
    const char *path = pod_pid ? format(",\"path\":\"/proc/%d/ns/pid\"", pod_pid) : "";
    return json_parse(
        format("[{\"type\":\"mount\"},{\"type\":\"cgroup\"},{\"type\":\"pid\"%s}]", path));
}

// A process with no `capabilities` gets none.
static void write_bundle(container box, int pod_pid) {
    privileges granted = sidecar().granted;
    CHECK(granted.capabilities == 0);
    json_t *process =
        json_pack("{s{sisi} so ss sb}", "user", "uid", (int)granted.user, "gid", (int)granted.group,
                  "args", list_of(box.arguments), "cwd", "/", "noNewPrivileges", true);
    json_t *isolation =
        json_pack("{sO ss s{s{si}}}", "namespaces", namespaces_of(pod_pid), "cgroupsPath",
                  format("/pod/%s", box.name), "resources", "memory", "limit", box.limit);
    json_t *config = json_pack("{ss s{sssb} so sO so}", "ociVersion", "1.0.0", "root", "path",
                               "root", "readonly", !box.has_tmp, "process", process, "mounts",
                               mounts_of(box), "linux", isolation);
    GUEST("mkdir -p %s/root && echo '%s' >%s/config.json", box.name,
          json_dumps(config, JSON_COMPACT), box.name);
    if (box.has_tmp)
        GUEST("mkdir -m 1777 %s/root/tmp", box.name);
}

static void start_pod(void) {
    deployment wanted = sidecar();
    GUEST("mkdir -m %o volume", wanted.volume_mode);

    write_bundle((container){.name = "pause",
                             .arguments = WORDS("/bin/sleep", "inf"),
                             .binds = WORDS("/bin", "/bin"),
                             .limit = SIDECAR_LIMIT},
                 0);
    int pod_pid = (int)GUEST_NUMBER("contain pause & await $! test -s pause/pid && cat pause/pid");

    write_bundle((container){.name = "app",
                             .arguments = WORDS("/dotnet/dotnet", "/app/Tenant.dll"),
                             .binds = WORDS("/dotnet/10", "/dotnet", "/app", "/app", "/lib", "/lib",
                                            "/lib64", "/lib64", "/work/volume", wanted.volume),
                             .limit = APP_LIMIT,
                             .has_tmp = true},
                 pod_pid);
    GUEST("warm 10; contain app <app.in >>app.out 2>&1 & target=$!; await_ready");

    const char *program = example_value("Dockerfile", "\nCOPY clrwatch ");
    write_bundle(
        (container){.name = "clrwatch",
                    .arguments = concat_words(dockerfile_words("ENTRYPOINT"), wanted.arguments),
                    .binds = WORDS("/bin/clrwatch", program, "/work/volume", wanted.volume),
                    .limit = SIDECAR_LIMIT},
        pod_pid);
    GUEST("contain clrwatch >tool.out 2>tool.err & tool=$!");
    GUEST("await $tool grep -qs armed tool.err");
}

static void check_leak_is_dumped(const char *kind, int head_start) {
    guest_begin_case(kind);
    start_pod();
    GUEST("ask hold %s %d && ! grep fired tool.err", kind, head_start);
    GUEST("ask leak %s 4 && await $target grep -q captured tool.err && ask stop", kind);
    guest_check_app_survived();
    guest_check_dump_in("/work/volume");
    GUEST("kill $tool && finish_tool");
}

GUEST_TEST(full_guest_sidecar, its_own_command_line_dumps_a_leaking_app_in_crun) {
    check_leak_is_dumped("large", 200);
    check_leak_is_dumped("native", 280);
}
