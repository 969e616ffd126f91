/* The runtime's types and their fields. */
#pragma once

#include "memory/clr/modules.h"

#define CLR_MAX_TYPES 1000000

typedef enum {
    TYPE_CLASS, /* or an interface */
    TYPE_STRUCT,
    TYPE_STRING,
    TYPE_ARRAY,
    TYPE_FREE, /* the GC's filler between objects */
} clr_type_kind;

typedef struct {
    uint64_t handle; /* its MethodTable */
    clr_type_kind kind;
    uint32_t flags, base_size, item_size;
    bool is_collectible; /* it can be unloaded */
    bool has_references, has_pattern;
    span gc_description;      /* where those references are; empty if it is missing */
    uint32_t number;          /* counts the types in the order in which they were first read */
    const clr_module *module; /* that defines it; may be NULL */
    uint32_t row;             /* of its TypeDef */
    uint64_t loader_module;   /* the address of the Module that it lives and dies with */
    uint64_t parent, element; /* handles, or 0 */
} clr_type;

typedef enum {
    FIELD_OF_INSTANCE,
    FIELD_STATIC,
    FIELD_THREAD_STATIC,
    FIELD_IN_IMAGE, /* a static that lies at an RVA */
} clr_field_kind;

/* ECMA-335's element types. The runtime gives an enum as its number, and every reference as
 * ELEMENT_CLASS. */
enum {
    ELEMENT_STRUCT = 0x11,
    ELEMENT_CLASS = 0x12,
};

typedef struct {
    const char *name;
    const clr_type *owner;
    clr_field_kind kind;
    uint32_t row;
    uint32_t offset; /* of an instance field: from the object's address + 8, or a struct's start */
    uint8_t element;
} clr_field;

typedef struct {
    const clr_field *items;
    size_t count;
} clr_fields;

/* NULL unless `handle` passes for a MethodTable. */
const clr_type *clr_type_at(clr_runtime *clr, uint64_t handle);
/* In the runtime's syntax, as analysis/type_name.h reads it. NULL if its metadata is missing. */
const char *clr_type_name(clr_runtime *clr, const clr_type *type);
/* Whether it, or a type that it derives from, has that name before its type arguments. */
bool clr_type_is(clr_runtime *clr, const clr_type *type, const char *name);

/* A nested type has its outer types' arguments too. One that is a pointer gives NULL. */
size_t clr_type_argument_count(clr_runtime *clr, const clr_type *type);
const clr_type *clr_type_argument(clr_runtime *clr, const clr_type *type, size_t index);

/* Those that it declares itself, less the constants. */
clr_fields clr_type_fields(clr_runtime *clr, const clr_type *type);
/* Also among the inherited ones. NULL if there is none, or `type` is NULL. */
const clr_field *clr_find_field(clr_runtime *clr, const clr_type *type, const char *name);
/* The instance field at that offset, or the struct field that the offset lies in; else NULL. */
const clr_field *clr_field_at(clr_runtime *clr, const clr_type *type, uint64_t offset);

/* False for an open generic type, and for one over System.__Canon. */
bool clr_type_has_own_statics(const clr_type *type);
/* Before .NET 9, the number that its loader module has for the statics of a generic type. */
uint64_t clr_type_statics_id(clr_runtime *clr, const clr_type *type);

/* Every loaded class and struct, instantiations too. A type may come twice. */
void clr_each_type(clr_runtime *clr, void (*visit)(void *context, const clr_type *type),
                   void *context);

void clr_types_free(clr_runtime *clr);
