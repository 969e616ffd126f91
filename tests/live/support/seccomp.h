/* Running clrwatch under a seccomp filter, as in a container. */
#pragma once

#include "support/child.h"

/* For a child in which that system call gets that action. One such child at a time. */
child_options forbidding(unsigned call, unsigned action);
