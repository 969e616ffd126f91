/* The bodies of methods, as far as they name fields and other methods. */
#pragma once

#include "base/cursor.h"

#define IL_HEADER_SIZE 12 /* at most */

typedef struct {
    uint32_t offset, size; /* of the code, from the start of the body */
} il_code;

/* False if no body begins so. */
bool il_read_header(span start, il_code *code);

typedef enum {
    IL_READS = 1 << 0,
    IL_WRITES = 1 << 1,
    IL_TAKES_ADDRESS = 1 << 2, /* of a field, which may then be read or written */
    IL_CALLS = 1 << 3,         /* or makes a delegate of it */
    IL_NAMES = 1 << 4,         /* ldtoken, as an expression tree does */
} il_access;

typedef struct {
    il_access access;
    uint32_t token;
} il_use;

/* Steps to the next instruction that uses a member. False at the end; if the code is damaged, the
 * cursor has then failed. */
bool il_next_use(cursor *code, il_use *use);
