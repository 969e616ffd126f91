#include "capture/outside.h"

#include "memory/clr/runtime.h"
#include "memory/image/process.h"
#include "memory/image/seccomp.h"

static uint64_t find_gc_flag(const process *found, error *err) {
    image *space = process_image_open(found, err);
    error unknown = {.cause = "its GC has not started"};
    uint64_t flag = space ? clr_find_gc_flag(space, &unknown) : 0;
    if (space && !flag) {
        error_set(err, ERROR_UNREACHABLE, "cannot read the memory of process %d: %s", found->pid,
                  unknown.cause);
        error_set_remedy(err, "--source runtime works with every release of .NET");
    }
    image_free(space);
    return flag;
}

bool outside_can_read(const process *found, error *err) {
    return find_gc_flag(found, err) != 0;
}

uint64_t outside_can_copy(const process *found, error *err) {
    uint64_t flag = find_gc_flag(found, err);
    if (!flag || !seccomp_check(CALL_PTRACE, err))
        return 0;
    return !process_tracer(found) || process_explain_refusal(found, err) ? flag : 0;
}

bool outside_check_reach(const target *watched, error *err) {
    if (!watched->visible)
        return fail(err, ERROR_UNREACHABLE,
                    "the target is outside our pid namespace, so its memory cannot be read") ||
               with_remedy(err, "share its pids, or use --source runtime");
    pid_t told = (pid_t)watched->runtime.pid;
    if (told && told != watched->process.inner_pid)
        return fail(err, ERROR_UNREACHABLE,
                    "process %d only relays for the runtime, whose pid is %d", watched->process.pid,
                    told) ||
               with_remedy(err, "name the target with -p or -n");
    return true;
}
