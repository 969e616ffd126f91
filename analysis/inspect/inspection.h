/* What `inspect` has found: trees of values, or the methods that use a member. Texts are the
 * target's, and names of types are in the runtime's syntax. */
#pragma once

#include "base/buffer.h"

typedef enum {
    VALUE_MISSING, /* the source lacks it */
    VALUE_UNSET,   /* a static that the runtime has not made yet */
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_NUMBER,
    VALUE_CHAR,
    VALUE_STRING,
    VALUE_ENUM,
    VALUE_TEXT, /* a date, a pointer and the like, already spelled out */
    VALUE_STRUCT,
    VALUE_OBJECT,
    VALUE_COLLECTION,
    VALUE_DELEGATE,
} value_kind;

typedef struct value_node value_node;

typedef struct {
    value_node *items;
    size_t count, capacity;
} value_list;

struct value_node {
    value_kind kind;
    char *name;       /* NULL for an item */
    char *type;       /* NULL if unknown */
    char *text;       /* the value itself, or a delegate's method; else NULL */
    uint64_t address; /* of an object; else 0 */
    uint64_t count;   /* a collection's items, or a string's UTF-16 units */
    int thread;       /* whose thread static it is; else 0 */
    bool is_static, is_constant;
    bool is_cut;    /* a string that goes on */
    bool is_repeat; /* an object whose content came earlier */
    bool is_open;   /* its fields and items were read */
    value_list fields, items;
    value_list keys; /* none, or one for each item */
};

typedef struct {
    char *name, *assembly;
    char *path; /* NULL if the assembly has no file of its own */
} inspected_class;

typedef enum {
    USE_READS = 1 << 0,
    USE_WRITES = 1 << 1,
    USE_TAKES_ADDRESS = 1 << 2,
    USE_CALLS = 1 << 3,
    USE_NAMES = 1 << 4,
} use_kind;

typedef struct {
    inspected_class owner;
    char *method; /* with its parameters */
    unsigned kinds;
    size_t through; /* the accessor that it calls, as its place in the list + 1; else 0 */
    bool is_virtual;
    bool is_accessor; /* its callers were looked for */
} member_use;

typedef struct {
    char *assembly;
    uint64_t methods; /* whose IL could not be read; 0 if the metadata is missing too */
} unread_assembly;

typedef struct {
    struct {
        inspected_class *items;
        size_t count, capacity;
    } classes; /* none for an address */
    value_list statics, objects;

    bool is_unloaded; /* the runtime has not needed the class yet */
    bool has_instances;
    bool are_reachable; /* else the instances may be dead */
    uint64_t instances;

    char *member;      /* whose uses were asked for; else NULL */
    char *member_type; /* NULL for a method */
    bool is_static, is_virtual;
    bool has_used_files; /* of this machine, for IL that the dump lacks */
    struct {
        member_use *items;
        size_t count, capacity;
    } uses;
    struct {
        unread_assembly *items;
        size_t count, capacity;
    } unread;

    buffer shortfall; /* empty if nothing is missing */
} inspection;

/* Adds a reason, unless it is there already. */
void inspection_add_shortfall(inspection *found, const char *reason);
void value_node_free(value_node *node);
/* Accepts NULL. */
void inspection_free(inspection *found);
