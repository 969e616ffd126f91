/* The unwind tables of native x86-64 code: DWARF's call frame information, in .eh_frame. */
#pragma once

#include "memory/image/elf_file.h"
#include "memory/image/unwind_rule.h"

typedef struct {
    uint64_t function; /* its start; 0 if the tables do not cover the address */
    unwind_rule rule;  /* unknown for a frame that rests on another register, or on an expression */
} eh_frame_row;

eh_frame_row eh_frame_find(const elf_file *file, uint64_t address);
