/* The ECMA-335 metadata of one module. Rows count from 1. A row that is not there gives zeros and
 * empty names, and a name is never NULL. */
#pragma once

#include "base/buffer.h"

typedef struct metadata metadata;

/* `bytes` start at the signature BSJB, and are borrowed. NULL if they are damaged. */
metadata *metadata_open(span bytes);
/* Accepts NULL. */
void metadata_free(metadata *tables);

typedef struct {
    const char *name;
    uint32_t flags;
    uint32_t first_field, end_field, first_method, end_method;
} type_definition;

#define FIELD_IS_STATIC 0x10
#define FIELD_IS_LITERAL 0x40

typedef struct {
    const char *name;
    uint32_t flags;
    span signature;
} field_definition;

typedef struct {
    const char *name;
    uint32_t flags, rva;
    span signature;
} method_definition;

uint32_t metadata_type_count(const metadata *tables);
type_definition metadata_type(const metadata *tables, uint32_t row);
field_definition metadata_field(const metadata *tables, uint32_t row);
method_definition metadata_method(const metadata *tables, uint32_t row);

/* In the runtime's syntax: System.Collections.Generic.Dictionary`2+Entry. */
void metadata_add_type_name(buffer *out, const metadata *tables, uint32_t row);
/* Empty for a module that is no assembly. */
const char *metadata_assembly_name(const metadata *tables);
