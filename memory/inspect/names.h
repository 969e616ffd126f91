/* Finds the class and the member that a user means, in the metadata of all loaded assemblies. */
#pragma once

#include "analysis/inspect/inspection.h"
#include "memory/clr/types.h"
#include "memory/inspect/what.h"

#define NAMES_MAX_CLASSES 256

typedef struct {
    const clr_module *module;
    uint32_t row; /* of its TypeDef */
} class_row;

typedef struct {
    class_row owner; /* the class itself, or one that it derives from */
    uint32_t token;  /* of a field, or of the first such method; 0 if there is none */
} class_member;

typedef struct {
    /* They have one full name, and differ in their assembly. */
    class_row classes[NAMES_MAX_CLASSES];
    size_t count;
    size_t steps; /* how many of the path's steps name the class */
} found_classes;

/* If a step follows the class, it names a member. Errors offer the nearest, or the candidates. */
bool names_find_class(clr_runtime *clr, const what_path *path, bool with_methods,
                      found_classes *found, error *err);
class_member names_find_member(clr_runtime *clr, class_row class, const char *name,
                               bool with_methods);
/* An instance field, also an inherited one. Else NULL, and `nearest` is set if there is any. */
const clr_field *names_find_field(clr_runtime *clr, const clr_type *type, const char *name,
                                  buffer *nearest);
/* Whether the method has that name, or is an accessor of a property or an event that has it. */
bool names_is_method(const char *method, const char *name);
bool names_is_accessor(const char *method);

/* Whether the type is one of the classes, with the type arguments that the path gives, if there is
 * one. */
bool names_is_type(clr_runtime *clr, const clr_type *type, const found_classes *found,
                   const what_path *path);

/* A field's name, or that of the property or parameter which the compiler made it for. */
void names_add_member(buffer *out, const char *field_name);
inspected_class names_describe(class_row class);
