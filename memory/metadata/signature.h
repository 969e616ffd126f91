/* The types in ECMA-335 signatures. A damaged signature fails its cursor. */
#pragma once

#include "memory/metadata/tables.h"

#define SIGNATURE_MAX_DEPTH 16
#define SIGNATURE_MAX_NAME 8192 /* a longer name is cut */

/* The standard's element types. */
enum {
    SIG_VOID = 0x01,
    SIG_BOOL,
    SIG_CHAR,
    SIG_I1,
    SIG_U1,
    SIG_I2,
    SIG_U2,
    SIG_I4,
    SIG_U4,
    SIG_I8,
    SIG_U8,
    SIG_R4,
    SIG_R8,
    SIG_STRING,
    SIG_POINTER,
    SIG_BY_REFERENCE,
    SIG_STRUCT,
    SIG_CLASS,
    SIG_TYPE_PARAMETER,
    SIG_ARRAY,
    SIG_GENERIC,
    SIG_TYPED_REFERENCE,
    SIG_NATIVE_INT = 0x18,
    SIG_NATIVE_UINT,
    SIG_FUNCTION = 0x1b,
    SIG_OBJECT,
    SIG_VECTOR,
    SIG_METHOD_PARAMETER,
};

/* How a type begins. An instantiation comes as SIG_STRUCT or SIG_CLASS. */
typedef struct {
    uint8_t element;
    uint32_t token;  /* of a struct or a class */
    uint32_t number; /* of the type arguments that follow, or which parameter it is */
} signature_head;

/* At the field's type. */
cursor signature_of_field(span signature);
bool signature_is_field(span signature);
signature_head signature_read_head(cursor *in);
void signature_skip_type(cursor *in);

/* System.Int32, for a type that has an element type of its own; else NULL. */
const char *signature_element_name(uint8_t element);
/* Of a number, a bool, a char or a pointer; else 0. */
size_t signature_element_size(uint8_t element);

/* Steps over a type, and names it in the runtime's syntax. Parameters read T0, T1... and M0... */
void signature_add_type_name(buffer *out, const metadata *tables, cursor *in);
/* Puts `in`, over a method's signature, at its first parameter, and returns how many there are. */
uint32_t signature_start_parameters(cursor *in);

/* The generic type that a TypeSpec instantiates, or 0. Any other token stays as it is. */
uint32_t signature_plain_type(const metadata *tables, uint32_t token);
/* Of a TypeDef or a TypeRef. */
void signature_add_token_name(buffer *out, const metadata *tables, uint32_t token);
