/* The objects that threads' stacks and registers hold. */
#pragma once

#include "memory/clr/roots.h"
#include "memory/clr/threads.h"

/* Gives a CLR_ROOT_STACK for what a method's GCInfo calls live, and a CLR_ROOT_STACK_WORD for each
 * word of a frame that has none. False if a stack is missing. */
bool clr_each_stack_root(clr_runtime *clr, const clr_thread_list *threads,
                         const clr_root_visitor *visitor);
