#include "memory/clr/type_index.h"

#include "base/memory.h"
#include "memory/metadata/signature.h"

#include <stdlib.h>
#include <uthash.h>

#define MAX_COMPARISONS 200000 /* for one field */
#define MAX_INTERFACES 256
#define INTERFACE_COUNT 14 /* in a MethodTable */
#define INTERFACE_MAP 56
#define VISIBILITY 7
#define NESTED_PUBLIC 2

typedef struct {
    uint64_t key; /* the owner's number, and the row */
    const clr_type *type;
    UT_hash_handle hh;
} resolved_field;

struct clr_type_index {
    const clr_type **items; /* by name */
    size_t count, capacity;
    resolved_field *fields;
};

static const char *own_name(const clr_type *type) {
    return metadata_text(type->module->tables, TABLE_TYPE_DEF, type->row, 1);
}

static void add_type(void *context, const clr_type *type) {
    struct clr_type_index *index = context;
    if (!type->module || type->kind == TYPE_ARRAY || index->count >= 2 * (size_t)CLR_MAX_TYPES)
        return;
    index->items = array_reserve(index->items, &index->capacity, index->count + 1, sizeof(void *));
    index->items[index->count++] = type;
}

static int by_name(const void *left, const void *right) {
    const clr_type *a = *(const clr_type *const *)left, *b = *(const clr_type *const *)right;
    int order = strcmp(own_name(a), own_name(b));
    return order ? order : (a->handle > b->handle) - (a->handle < b->handle);
}

static struct clr_type_index *index_of(clr_runtime *clr) {
    if (clr->type_index)
        return clr->type_index;
    struct clr_type_index *index = clr->type_index = must_alloc(sizeof *index);
    index->items = array_reserve(NULL, &index->capacity, 1, sizeof(void *));
    clr_each_type(clr, add_type, index);
    qsort(index->items, index->count, sizeof(void *), by_name);
    size_t kept = 0;
    for (size_t i = 0; i < index->count; i++)
        if (kept == 0 || index->items[kept - 1] != index->items[i])
            index->items[kept++] = index->items[i];
    index->count = kept;
    return index;
}

/* The first place whose name compares as `least` or more. */
static size_t find_place(const struct clr_type_index *index, const char *name, int least) {
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(own_name(index->items[middle]), name) < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

clr_type_list clr_types_named(clr_runtime *clr, const char *name) {
    const struct clr_type_index *index = index_of(clr);
    size_t first = find_place(index, name, 0);
    return (clr_type_list){index->items + first, find_place(index, name, 1) - first};
}

static bool is_called(clr_runtime *clr, const clr_type *type, const char *name) {
    const char *own = clr_type_name(clr, type);
    return own && name && strcmp(own, name) == 0;
}

const clr_type *clr_find_type(clr_runtime *clr, const char *name) {
    const char *last = name + strlen(name);
    while (last > name && last[-1] != '.' && last[-1] != '+')
        last--;
    clr_type_list named = clr_types_named(clr, last);
    for (size_t i = 0; i < named.count; i++)
        if (is_called(clr, named.items[i], name))
            return named.items[i];
    return NULL;
}

const clr_type *clr_type_interface(clr_runtime *clr, const clr_type *type, size_t index) {
    if (index >= MAX_INTERFACES || index >= image_u16(clr->space, type->handle + INTERFACE_COUNT))
        return NULL;
    uint64_t map = image_u64(clr->space, type->handle + INTERFACE_MAP);
    return clr_type_at(clr, image_u64(clr->space, map + 8 * index));
}

/* Matching a loaded type against a field's signature. */

typedef enum {
    UNLIKE,
    SHARED, /* System.__Canon stands in for a reference type somewhere in it */
    EXACT,
} likeness;

typedef struct {
    clr_runtime *clr;
    const clr_type *owner;
    size_t comparisons;
    buffer wanted, found;
} type_search;

static likeness lesser(likeness a, likeness b) {
    return a < b ? a : b;
}

static bool is_canon(const type_search *self, const clr_type *type) {
    return is_called(self->clr, type, "System.__Canon");
}

static bool may_compare(type_search *self, const clr_type *type, int depth) {
    return type && depth <= SIGNATURE_MAX_DEPTH && ++self->comparisons <= MAX_COMPARISONS;
}

static likeness compare_types(type_search *self, const clr_type *type, const clr_type *wanted,
                              int depth) {
    if (!wanted || !may_compare(self, type, depth))
        return UNLIKE;
    if (type == wanted)
        return EXACT;
    if (wanted->kind != TYPE_STRUCT)
        return is_canon(self, type) ? SHARED : UNLIKE;
    size_t count = clr_type_argument_count(self->clr, type);
    likeness all =
        count && type->module == wanted->module && type->row == wanted->row ? SHARED : UNLIKE;
    for (size_t i = 0; i < count && all; i++)
        all = lesser(all, compare_types(self, clr_type_argument(self->clr, type, i),
                                        clr_type_argument(self->clr, wanted, i), depth + 1));
    return all;
}

static bool is_defined_by(type_search *self, const clr_type *type, uint32_t token) {
    if (!type->module || type->kind == TYPE_ARRAY)
        return false;
    if (TOKEN_TABLE(token) != TABLE_TYPE_REF)
        return type->module == self->owner->module && token == TOKEN(TABLE_TYPE_DEF, type->row);
    buffer_truncate(&self->wanted, 0);
    buffer_truncate(&self->found, 0);
    metadata_add_reference_name(&self->wanted, self->owner->module->tables, TOKEN_ROW(token));
    metadata_add_type_name(&self->found, type->module->tables, type->row);
    return strcmp(buffer_text(&self->wanted), buffer_text(&self->found)) == 0;
}

static likeness compare(type_search *self, const clr_type *type, cursor in, int depth) {
    if (!may_compare(self, type, depth))
        return UNLIKE;
    signature_head head = signature_read_head(&in);
    bool is_array = head.element == SIG_VECTOR || head.element == SIG_ARRAY;
    if (head.element == SIG_TYPE_PARAMETER)
        return compare_types(self, type, clr_type_argument(self->clr, self->owner, head.number),
                             depth);
    if (head.element != SIG_STRUCT && !signature_element_size(head.element) && is_canon(self, type))
        return SHARED;
    if (is_array)
        return type->kind == TYPE_ARRAY
                   ? compare(self, clr_type_at(self->clr, type->element), in, depth + 1)
                   : UNLIKE;
    if (!head.token)
        return is_called(self->clr, type, signature_element_name(head.element)) ? EXACT : UNLIKE;
    likeness all = is_defined_by(self, type, head.token) ? EXACT : UNLIKE;
    for (uint32_t i = 0; i < head.number && all; i++, signature_skip_type(&in))
        all = lesser(all, compare(self, clr_type_argument(self->clr, type, i), in, depth + 1));
    return all;
}

/* Several assemblies may define one name. A reference to a facade leads to the public one. */
static int rank_assembly(const clr_type *type, const char *assembly) {
    uint32_t visibility = metadata_type(type->module->tables, type->row).flags & VISIBILITY;
    if (strcmp(metadata_assembly_name(type->module->tables), assembly) == 0)
        return 2;
    return visibility > 0 && visibility <= NESTED_PUBLIC;
}

static const clr_type *resolve(clr_runtime *clr, const clr_field *field) {
    const metadata *tables = field->owner->module->tables;
    cursor start = signature_of_field(metadata_field(tables, field->row).signature), in = start;
    signature_head head = signature_read_head(&in);
    if (head.element == SIG_TYPE_PARAMETER)
        return clr_type_argument(clr, field->owner, head.number);
    if (signature_element_name(head.element))
        return clr_find_type(clr, signature_element_name(head.element));
    metadata_table table = TOKEN_TABLE(head.token);
    if (table != TABLE_TYPE_DEF && table != TABLE_TYPE_REF)
        return NULL;
    uint32_t row = TOKEN_ROW(head.token);
    clr_type_list named = clr_types_named(clr, metadata_text(tables, table, row, 1));
    const char *assembly = table == TABLE_TYPE_REF ? metadata_reference_assembly(tables, row) : "";
    type_search search = {.clr = clr, .owner = field->owner};
    const clr_type *best = NULL;
    int best_rank = 0;
    for (size_t i = 0; i < named.count; i++) {
        likeness like = compare(&search, named.items[i], start, 0);
        int rank = like ? 2 * rank_assembly(named.items[i], assembly) + (int)like : 0;
        if (rank > best_rank) {
            best = named.items[i];
            best_rank = rank;
        }
    }
    buffer_free(&search.wanted);
    buffer_free(&search.found);
    return best;
}

const clr_type *clr_field_type(clr_runtime *clr, const clr_field *field) {
    if (!field || !field->owner->module)
        return NULL;
    struct clr_type_index *index = index_of(clr);
    uint64_t key = (uint64_t)field->owner->number << 32 | field->row;
    resolved_field *known = NULL;
    HASH_FIND(hh, index->fields, &key, sizeof key, known);
    if (!known) {
        known = must_alloc(sizeof *known);
        known->key = key;
        known->type = resolve(clr, field);
        HASH_ADD(hh, index->fields, key, sizeof key, known);
    }
    return known->type;
}

void clr_type_index_free(clr_runtime *clr) {
    struct clr_type_index *index = clr->type_index;
    if (!index)
        return;
    resolved_field *field = index->fields;
    HASH_CLEAR(hh, index->fields);
    for (resolved_field *next = NULL; field; field = next) {
        next = field->hh.next;
        free(field);
    }
    free(index->items);
    free(index);
    clr->type_index = NULL;
}
