/* Finds the parts of a .gcdump in its bytes, and reads its nodes. */
#pragma once

#include "base/error.h"
#include "capture/gcdump/format.h"

#define GCDUMP_MAX_TYPES 4000000
#define GCDUMP_TELLING_BYTES 24

typedef struct {
    cursor name; /* at its string, which the size and the module's name follow */
    int32_t size;
} gcdump_type;

typedef struct {
    gcdump_type *types;
    uint32_t type_count, node_count, root;
    span places, nodes, addresses;
    bool is_sampled;
    span supplement; /* empty in another tool's file */
} gcdump_sections;

typedef struct {
    uint32_t number, type, size, child_count;
    cursor children; /* failed if the node is damaged */
} gcdump_node;

/* Free `types` either way. */
bool gcdump_find_sections(span file, gcdump_sections *found, error *err);

/* By a file's first GCDUMP_TELLING_BYTES. */
bool gcdump_is_one(span start);

/* `number` is below `node_count`. A damaged node has no size and no children. */
gcdump_node gcdump_node_at(const gcdump_sections *file, uint32_t number);

/* A child that is no node fails `children`, and gives the node's own number. */
static inline uint32_t gcdump_next_child(const gcdump_sections *file, gcdump_node *node) {
    uint32_t child = node->number + (uint32_t)gcdump_take_number(&node->children);
    if (child < file->node_count)
        return child;
    cursor_fail(&node->children);
    return node->number;
}
