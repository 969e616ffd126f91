/* Where static fields lie. */
#pragma once

#include "memory/clr/threads.h"
#include "memory/clr/types.h"

/* The address of the field's value, which for a struct is a reference to its box. 0 if the runtime
 * has not made it yet. `thread` is for a FIELD_THREAD_STATIC. */
uint64_t clr_static_address(clr_runtime *clr, const clr_field *field, const clr_thread *thread);
/* From .NET 9, the array that holds all of a thread's statics, and is a root. Else 0. */
uint64_t clr_thread_statics_holder(clr_runtime *clr, const clr_thread *thread);
