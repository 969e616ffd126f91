#include "support/live.h"

#include "support/arena.h"

void live_begin(void) {
    // Writing to a target that has died should fail a check, not kill the test.
    (void)signal(SIGPIPE, SIG_IGN);
    umask(022);
    scratch_create();
}

void live_end(void) {
    children_kill();
    scratch_remove();
    arena_release(0);
}
