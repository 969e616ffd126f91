/* Whether our own seccomp filter allows the calls that reach into another process. A filter may
 * kill the caller in place of refusing, as systemd's does by default. */
#pragma once

#include "base/error.h"

typedef enum {
    CALL_READ, /* process_vm_readv */
    CALL_PTRACE,
} guarded_call;

/* Fails with ERROR_DENIED. Under a filter, the first check of each call forks. */
bool seccomp_check(guarded_call call, error *err);
