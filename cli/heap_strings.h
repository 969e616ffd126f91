/* heap --strings. */
#pragma once

#include "cli/options.h"

/* The options have been checked. Returns the exit code. */
int heap_list_strings(const options *chosen);
