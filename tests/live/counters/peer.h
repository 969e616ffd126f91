/* The official dotnet-counters, as an oracle and as another client. */
#pragma once

#include "support/live.h"

/* Starts `dotnet-counters collect`. Skips the test without it. */
child *peer_start(const app *target, const char *const *arguments);
