#include "proc/perf/probes.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define ON_RETURN 1 /* in the event's `config` */

struct probes {
    pid_t pid;
    uint32_t event_type;
    int outputs[2]; /* maps from a CPU to its event: for entries, and for returns */
    struct {
        int *items;
        size_t count, capacity;
    } probes, events;
};

static int call_bpf(int command, union bpf_attr *arguments) {
    return (int)syscall(SYS_bpf, command, arguments, sizeof *arguments);
}

static bool refuse(error *err) {
    return errno == EPERM || errno == EACCES
               ? fail(err, ERROR_DENIED, "probes need root, or CAP_SYS_ADMIN")
               : fail(err, ERROR_UNSUPPORTED, "the kernel refuses probes: %s", strerror(errno));
}

static uint32_t read_event_type(void) {
    char type[16];
    fields_read_at(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", type, sizeof type);
    return (uint32_t)strtoul(type, NULL, 10);
}

bool probes_check(const process *target, error *err) {
    char status[8192];
    struct utsname kernel;
    char *rest = NULL;
    uname(&kernel);
    long major = strtol(kernel.release, &rest, 10);
    long minor = strtol(rest + (*rest == '.'), NULL, 10);
    fields_read_at(target->folder, "status", status, sizeof status);
    if (strcmp(kernel.machine, "x86_64") != 0)
        return fail(err, ERROR_UNSUPPORTED, "probes are used only on x86-64");
    if (!read_event_type())
        return fail(err, ERROR_UNSUPPORTED, "this kernel has no uprobes");
    /* There a probe on a return makes a system call, for which such a filter kills the process. */
    return major != 6 || minor < 11 || minor > 13 || !(fields_number(status, "Seccomp:") > 0) ||
           fail(err, ERROR_UNSUPPORTED,
                "on Linux 6.11 to 6.13, probes can crash a process that has a seccomp filter");
}

static bool open_output(probes *set, const perf_rings *rings, uint32_t stack_bytes, int *map) {
    union bpf_attr arguments;
    memset(&arguments, 0, sizeof arguments);
    arguments.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY;
    arguments.key_size = arguments.value_size = sizeof(int);
    arguments.max_entries = PERF_MAX_CPUS;
    *map = call_bpf(BPF_MAP_CREATE, &arguments);
    for (size_t ring = 0; *map >= 0 && ring < perf_rings_count(rings); ring++) {
        struct perf_event_attr event = perf_sampled_event(PERF_COUNT_SW_BPF_OUTPUT, 1, stack_bytes);
        int cpu = perf_rings_cpu(rings, ring);
        int fd = perf_rings_attach(rings, ring, &event, -1);
        if (fd < 0)
            return false;
        *(int *)ARRAY_PUSH(&set->events) = fd;
        memset(&arguments, 0, sizeof arguments);
        arguments.map_fd = (uint32_t)*map;
        arguments.key = (uintptr_t)&cpu;
        arguments.value = (uintptr_t)&fd;
        if (call_bpf(BPF_MAP_UPDATE_ELEM, &arguments) != 0)
            return false;
    }
    return *map >= 0;
}

probes *probes_new(const perf_rings *rings, const process *target, uint32_t stack_bytes,
                   error *err) {
    probes *set = must_alloc(sizeof *set);
    *set = (probes){target->pid, read_event_type(), {-1, -1}, {0}, {0}};
    if (open_output(set, rings, 0, &set->outputs[0]) &&
        open_output(set, rings, stack_bytes, &set->outputs[1]))
        return set;
    refuse(err);
    probes_free(set);
    return NULL;
}

/* In the order of adding, since each takes a while. */
void probes_free(probes *set) {
    if (!set)
        return;
    for (size_t i = 0; i < set->probes.count; i++)
        close(set->probes.items[i]);
    file_close(&set->outputs[0]);
    file_close(&set->outputs[1]);
    for (size_t i = 0; i < set->events.count; i++)
        close(set->events.items[i]);
    free(set->probes.items);
    free(set->events.items);
    free(set);
}

/* bpf_perf_event_output(context, output, BPF_F_CURRENT_CPU, &tag, sizeof tag) */
static int load_program(int output, uint32_t tag) {
    const struct bpf_insn program[] = {
        {BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, (int32_t)tag},
        {BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, output},
        {0, 0, 0, 0, 0},
        {BPF_ALU | BPF_MOV, BPF_REG_3, 0, 0, -1},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0},
        {BPF_ALU64, BPF_REG_4, 0, 0, -4}, /* an addition */
        {BPF_ALU64 | BPF_MOV, BPF_REG_5, 0, 0, sizeof tag},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output},
        {BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    union bpf_attr arguments;
    memset(&arguments, 0, sizeof arguments);
    arguments.prog_type = BPF_PROG_TYPE_KPROBE;
    arguments.insn_cnt = ARRAY_LEN(program);
    arguments.insns = (uintptr_t)program;
    /* The kernel offers that function only to a program whose licence suits its own. */
    arguments.license = (uintptr_t) "Dual MIT/GPL";
    return call_bpf(BPF_PROG_LOAD, &arguments);
}

bool probes_add(probes *set, int file, uint64_t offset, bool on_return, uint32_t tag, error *err) {
    fd_path path = file_fd_path(file);
    struct perf_event_attr event = {.type = set->event_type,
                                    .config = on_return ? ON_RETURN : 0,
                                    .config1 = (uintptr_t)path.text,
                                    .config2 = offset,
                                    .sample_period = 1};
    int program = load_program(set->outputs[on_return], tag);
    int probe = program < 0 ? -1 : perf_open(&event, set->pid, -1);
    if (probe >= 0 && ioctl(probe, PERF_EVENT_IOC_SET_BPF, program) != 0)
        file_close(&probe);
    file_close(&program);
    if (probe >= 0)
        *(int *)ARRAY_PUSH(&set->probes) = probe;
    return probe >= 0 || refuse(err);
}
