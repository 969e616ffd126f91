/* The offsets that only stacks and locks need, where they differ between releases. */
#pragma once

#include "memory/clr/runtime.h"

typedef struct {
    /* In a Thread. */
    uint32_t state, managed_id, is_cooperative, top_frame, managed_object, exception_in_flight;
    uint32_t hijack;        /* a return address, and then the place that it was taken from */
    uint32_t blocking_info; /* 0 if it is among the thread's statics */

    uint32_t call_site;          /* in an InlinedCallFrame: rsp, then rip and rbp */
    uint32_t ready_to_run;       /* in a Module */
    uint32_t methods_by_address; /* in that ReadyToRunInfo */
} clr_stack_layout;

/* False, with ERROR_UNSUPPORTED, if there is none for that release or processor. */
bool clr_stack_layout_find(clr_stack_layout *layout, const clr_runtime *clr, error *err);
/* Whether that would succeed. */
bool clr_stack_layout_check(int major, image_machine machine, error *err);

/* Offers the address of each variable that the runtime lists for debuggers, until `accepts` gives
 * something but 0, and returns that. The list has no names, and patches move its entries. */
uint64_t clr_search_variables(clr_runtime *clr,
                              uint64_t (*accepts)(image *space, uint64_t variable, uint64_t wanted),
                              uint64_t wanted);
