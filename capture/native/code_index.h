/* What is at the addresses in a running process's stacks: its name, and how to unwind from there.
 */
#pragma once

#include "analysis/profile/profile_builder.h"
#include "analysis/profile/symbols.h"
#include "analysis/source_line.h"
#include "memory/image/unwind_rule.h"
#include "proc/process.h"

#define CODE_INDEX_MAX_SITES 1000000

typedef struct {
    bool is_code;
    unwind_rule rule;
    uint32_t place; /* the same throughout a function, or a line of it, once that is known */
} code_site;

typedef struct code_index code_index;

/* Borrows the process. Unless it `reads_memory`, managed code has no rules, and no names yet. */
code_index *code_index_new(const process *target, bool reads_memory);
/* Accepts NULL. */
void code_index_free(code_index *index);

/* The samples that follow may be in code that the process has loaded or compiled since the last. */
void code_index_expect_news(code_index *index);
/* `is_interrupted` unless it is a return address. */
code_site code_index_find(code_index *index, uint64_t address, bool is_interrupted);
/* A place that stands for something else than code. */
uint32_t code_index_label(code_index *index, const char *name, const char *module);
/* Looks once more for what was too new at the time. */
void code_index_catch_up(code_index *index);

/* Its file lasts as long as the index, and equal files have one address. */
source_line code_index_line(const code_index *index, uint32_t place);
/* `of_runtime` names the managed code that we could not; it may be empty. */
uint32_t code_index_frame(code_index *index, uint32_t place, const symbol_table *of_runtime,
                          profile_builder *builder);
