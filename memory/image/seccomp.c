#include "memory/image/seccomp.h"

#include "proc/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    UNTRIED,
    ALLOWED,
    FORBIDDEN,
};

/* Neither call touches a process: one reads no bytes, and the other names no pid. */
static bool try_call(guarded_call call) {
    if (call == CALL_READ)
        return syscall(SYS_process_vm_readv, 0, NULL, 0, NULL, 0, 0) == 0;
    return syscall(SYS_ptrace, PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno == ESRCH;
}

static int try_in_child(guarded_call call) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* so that being killed leaves no core */
        syscall(SYS_exit_group, try_call(call) ? 0 : 1);
    }
    if (child < 0)
        return UNTRIED;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return UNTRIED;
    return status == 0 ? ALLOWED : FORBIDDEN;
}

static bool has_filter(void) {
    char status[8192];
    fields_read_at(AT_FDCWD, "/proc/self/status", status, sizeof status);
    return fields_number(status, "Seccomp:") > 0;
}

bool seccomp_check(guarded_call call, error *err) {
    static atomic_int known[CALL_PTRACE + 1];
    const char *name = call == CALL_READ ? "process_vm_readv" : "ptrace";
    int verdict = known[call];
    if (verdict == UNTRIED)
        known[call] = verdict = has_filter() ? try_in_child(call) : ALLOWED;
    if (verdict == UNTRIED)
        return fail(err, ERROR_DENIED, "we cannot fork to see if our seccomp filter allows %s",
                    name);
    return verdict == ALLOWED || fail(err, ERROR_DENIED, "our seccomp filter forbids %s", name) ||
           with_remedy(err, "allow it there; --source runtime does not need it");
}
