#include "support/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

static unsigned forbidden_call, forbidding_action;

static bool install_filter(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, forbidden_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, forbidding_action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

child_options forbidding(unsigned call, unsigned action) {
    // The leak checker uses ptrace too.
    static const char *const environment[] = {"LSAN_OPTIONS=detect_leaks=0", NULL};
    forbidden_call = call;
    forbidding_action = action;
    return (child_options){.prepare = install_filter, .environment = environment};
}
