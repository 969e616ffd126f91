/* The ECMA-335 metadata of one module. Rows count from 1. A row that is not there gives zeros and
 * empty names, and a name is never NULL. NULL passes for a module with no rows. */
#pragma once

#include "base/buffer.h"

#define METADATA_MAX_NAME 2048 /* a longer one reads as empty */
#define METADATA_MAX_NESTING 32

typedef struct metadata metadata;

/* `bytes` start at the signature BSJB, and are borrowed. NULL if they are damaged. */
metadata *metadata_open(span bytes);
/* Accepts NULL. */
void metadata_free(metadata *tables);

typedef struct {
    const char *name;
    uint32_t flags;
    /* Places in the lists of members, which metadata_field_row and metadata_method_row turn into
     * rows. The two differ only in an emitted module. */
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
uint32_t metadata_field_row(const metadata *tables, uint32_t place);
uint32_t metadata_method_row(const metadata *tables, uint32_t place);
/* The type that it is nested in, or 0. */
uint32_t metadata_outer_type(const metadata *tables, uint32_t row);

typedef struct {
    uint8_t element; /* its type, as in a signature; 0 if the field has no constant */
    span bytes;
} field_constant;

field_constant metadata_constant(const metadata *tables, uint32_t field_row);
/* Whether a TypeDef has an attribute of that name, given without its namespace. */
bool metadata_has_attribute(const metadata *tables, uint32_t type_row, const char *name);

/* In the runtime's syntax: System.Collections.Generic.Dictionary`2+Entry. */
void metadata_add_type_name(buffer *out, const metadata *tables, uint32_t row);
/* Empty for a module that is no assembly. */
const char *metadata_assembly_name(const metadata *tables);

/* Any table, cell by cell. */

typedef enum {
    TABLE_MODULE = 0x00,
    TABLE_TYPE_REF = 0x01,
    TABLE_TYPE_DEF = 0x02,
    TABLE_FIELD_PTR = 0x03,
    TABLE_FIELD = 0x04,
    TABLE_METHOD_PTR = 0x05,
    TABLE_METHOD = 0x06,
    TABLE_MEMBER_REF = 0x0a,
    TABLE_CONSTANT = 0x0b,
    TABLE_ATTRIBUTE = 0x0c,
    TABLE_TYPE_SPEC = 0x1b,
    TABLE_ASSEMBLY = 0x20,
    TABLE_ASSEMBLY_REF = 0x23,
    TABLE_NESTED_CLASS = 0x29,
    TABLE_GENERIC_PARAM = 0x2a,
    TABLE_METHOD_SPEC = 0x2b,
    TABLE_COUNT = 0x2d, /* of a module; those that follow are a portable PDB's */
    TABLE_DOCUMENT = 0x30,
    TABLE_METHOD_LINES = 0x31,
} metadata_table;

#define TOKEN(table, row) ((uint32_t)(table) << 24 | (row))
#define TOKEN_TABLE(token) ((metadata_table)((token) >> 24))
#define TOKEN_ROW(token) ((token)&0xffffffU)

uint32_t metadata_row_count(const metadata *tables, metadata_table table);
/* Columns count from 0, in the standard's order. A coded index comes as a token. */
uint32_t metadata_cell(const metadata *tables, metadata_table table, uint32_t row, unsigned column);
const char *metadata_text(const metadata *tables, metadata_table table, uint32_t row,
                          unsigned column) __attribute__((returns_nonnull));
span metadata_blob(const metadata *tables, metadata_table table, uint32_t row, unsigned column);
span metadata_blob_at(const metadata *tables, uint32_t at);
/* Empty unless the metadata is a portable PDB. */
span metadata_pdb_stream(const metadata *tables);

/* As metadata_add_type_name, for a row of TypeRef. */
void metadata_add_reference_name(buffer *out, const metadata *tables, uint32_t row);
/* The assembly in which that row of TypeRef looks for its type; empty for the module's own. */
const char *metadata_reference_assembly(const metadata *tables, uint32_t row);
/* The compressed number that blobs and signatures use. */
uint32_t metadata_read_number(cursor *in);
