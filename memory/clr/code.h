/* Which method an address of code is in: jitted or ReadyToRun. */
#pragma once

#include "memory/clr/stack_layout.h"

/* A method has one function for its body, and one for each funclet: a catch, finally or filter. */
typedef struct {
    uint64_t start, end; /* of the function; 0 if the address is not in managed code */
    uint64_t unwind_record;
    uint64_t method_desc, method_start, gc_info; /* 0 if unknown */
    uint64_t debug_info;                         /* 0 unless it is jitted */
} clr_code;

typedef struct clr_code_map clr_code_map;

/* Borrows both. */
clr_code_map *clr_code_map_new(clr_runtime *clr, const clr_stack_layout *layout);
void clr_code_map_free(clr_code_map *map);

clr_code clr_code_at(clr_code_map *map, uint64_t address);
/* Of the address that lies at `pointer`, which may be among a ReadyToRun image's constants. */
clr_code clr_code_pointed_at(clr_code_map *map, uint64_t pointer);
/* Before .NET 10: the MethodDesc that this native function of the runtime implements, or 0. */
uint64_t clr_code_internal_call(clr_code_map *map, uint64_t entry);
