/* What a type's name says of its part in a path. */
#pragma once

#include <stdbool.h>

/* Those of an array are TRAIT_ARRAY and those of its element. */
enum {
    TRAIT_OWN = 1, /* the app's or a library's, and not the framework's */
    TRAIT_ARRAY = 2,
    TRAIT_COLLECTION = 4,
    TRAIT_PART = 8,          /* of a collection, such as a table or a segment */
    TRAIT_NODE = 16,         /* a part that holds one item */
    TRAIT_INJECTOR = 32,     /* of dependency injection */
    TRAIT_SERVICE_SLOT = 64, /* in which that keeps a singleton */
    /* A node of one of the framework's lists of timers or callbacks, at which whoever made it keeps
     * a pointer too; and what has the head of such a list. */
    TRAIT_LISTED = 128,
    TRAIT_LIST_HEAD = 256,
};

/* Names are in the runtime's syntax. */
bool type_has_namespace(const char *name);
bool type_is_of_framework(const char *name);
/* A snapshot gives a nested type no namespace, so only its module can say `is_of_framework`. */
unsigned type_traits_of(const char *name, bool is_of_framework);

/* The end of the name that a snapshot gives: a nested type is bare there, though its type arguments
 * are not. */
const char *type_without_outer_types(const char *name);
