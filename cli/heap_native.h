/* heap --native. */
#pragma once

#include "cli/options.h"

/* Returns the exit code. */
int heap_show_native(const options *chosen, bool as_json);
