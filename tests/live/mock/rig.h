/* A real runtime, with tests/tools/mock_runtime in front of it. */
#pragma once

#include "support/live.h"

typedef struct {
    app real; /* Hoard */
    child *mock;
    const char *pid;  /* the mock's, which clrwatch takes for the runtime's */
    const char *port; /* for clrwatch's --diagnostic-port */
} rig;

/* Runtime 0 is the default. */
app start_real_runtime(int runtime);

/* `fault` is the mock's step, fault and settings, with spaces between. */
rig rig_start(const app *real, const char *fault);

/* The mock alone. Its runtime comes with rig_start_behind_port. */
rig rig_start_port(const char *fault);

/* If it `suspends`, this returns only once it has been resumed. */
void rig_start_behind_port(rig *both, bool suspends);

/* Returns the size in bytes of what it struck. */
size_t await_fault(const rig *both);

/* The real runtime answers on its own socket, and gets all the way out of Main. */
void check_unharmed(const app *real);
