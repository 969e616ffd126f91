/* The assemblies that the runtime has loaded. */
#pragma once

#include "memory/clr/runtime.h"
#include "memory/metadata/tables.h"

#define CLR_MAX_MODULES 100000

typedef struct {
    uint64_t address;       /* of the runtime's Module */
    uint64_t base;          /* of its PE image; 0 for one that was emitted */
    bool is_flat;           /* laid out as its file is, rather than by RVA */
    const char *path;       /* NULL unless it is mapped from a file, which may be a bundle */
    const metadata *tables; /* NULL if the image lacks them */
} clr_module;

typedef struct {
    const clr_module **items;
    size_t count, capacity;
} clr_module_list;

const clr_module_list *clr_modules(clr_runtime *clr);
/* NULL for 0, and past the limit. */
const clr_module *clr_module_at(clr_runtime *clr, uint64_t address);
/* Where that RVA of its image is; 0 if nowhere. */
uint64_t clr_module_address(clr_runtime *clr, const clr_module *module, uint32_t rva);

/* The handle of the type in that row of its TypeDef table; 0 if it is not loaded. */
uint64_t clr_module_type(clr_runtime *clr, const clr_module *module, uint32_t row);
/* Its loaded types, and the instantiations that it is the loader module of. Each step takes one
 * from `budget`, and at 0 it stops. */
void clr_module_each_type(clr_runtime *clr, const clr_module *module,
                          void (*visit)(void *context, uint64_t handle), void *context,
                          uint64_t *budget);

void clr_modules_free(clr_runtime *clr);
