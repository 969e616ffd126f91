#include "memory/inspect/value_reader.h"

#include "analysis/inspect/value_format.h"
#include "analysis/type_name.h"
#include "base/memory.h"
#include "memory/clr/collections.h"
#include "memory/clr/methods.h"
#include "memory/inspect/names.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_NESTING 48 /* of structs and objects together */
#define MAX_BASES 64
#define MAX_ENUM_NAMES 20000
#define LEAST_STEPS 1000000

value_reader value_reader_start(clr_runtime *clr, inspection *found, size_t most_items) {
    /* No honest walk takes more steps than the image has room for entries. */
    return (value_reader){.clr = clr,
                          .found = found,
                          .most_items = most_items,
                          .steps_left = LEAST_STEPS + image_get_facts(clr->space)->size / 16};
}

void value_reader_end(value_reader *self) {
    interned_free(&self->opened);
}

/* Values that are one piece of text. */

static value_kind add_number(buffer *out, uint8_t element, uint64_t bits) {
    cursor in = cursor_over((span){(const uint8_t *)&bits, sizeof bits});
    switch (element) {
    case SIG_BOOL:
        buffer_add_text(out, bits ? "true" : "false");
        return VALUE_BOOL;
    case SIG_CHAR:
        value_add_units(out, cursor_take(&in, 2));
        return VALUE_CHAR;
    case SIG_R4:
    case SIG_R8:
        value_add_real(out, element == SIG_R4 ? cursor_f32(&in) : cursor_f64(&in),
                       element == SIG_R4);
        return VALUE_NUMBER;
    case SIG_U8:
        buffer_printf(out, "%" PRIu64, bits);
        return VALUE_NUMBER;
    default:
        if (element > SIG_U8) {
            buffer_printf(out, "0x%" PRIx64, bits);
            return VALUE_TEXT;
        }
        buffer_printf(out, "%" PRId64, (int64_t)bits);
        return VALUE_NUMBER;
    }
}

/* Its name, or those of its single bits if they make it up. */
static bool add_enum_names(value_reader *self, buffer *out, const clr_type *type, uint64_t bits) {
    const metadata *tables = type->module ? type->module->tables : NULL;
    type_definition members = metadata_type(tables, type->row);
    uint64_t unnamed = bits;
    for (uint32_t at = members.first_field;
         at < members.end_field && at - members.first_field < MAX_ENUM_NAMES; at++) {
        uint32_t row = metadata_field_row(tables, at);
        field_constant constant = metadata_constant(tables, row);
        uint64_t named = clr_bits_of(constant.element, constant.bytes);
        self->bytes++;
        if (constant.element && named == bits) {
            buffer_truncate(out, 0);
            buffer_add_text(out, metadata_field(tables, row).name);
            return true;
        }
        if ((named & unnamed) && !(named & (named - 1))) {
            buffer_printf(out, "%s%s", out->size ? " | " : "", metadata_field(tables, row).name);
            unnamed &= ~named;
        }
    }
    if (bits && !unnamed && metadata_has_attribute(tables, type->row, "FlagsAttribute"))
        return true;
    buffer_truncate(out, 0);
    return false;
}

bool value_add_string(buffer *out, clr_runtime *clr, clr_object string, size_t most_units) {
    size_t length = clr_object_length(clr, string);
    size_t count = length < most_units ? length : most_units;
    uint16_t *units = must_alloc(2 * count + 2);
    bool is_there = image_read(clr->space, string.address + CLR_STRING_TEXT, units, 2 * count);
    if (count > 0 && count < length && (units[count - 1] & 0xfc00) == 0xd800)
        count--;
    if (is_there)
        value_add_units(out, (span){(const uint8_t *)units, 2 * count});
    free(units);
    return is_there;
}

static bool add_known_struct(buffer *out, clr_runtime *clr, clr_value value) {
    uint8_t bytes[16];
    uint64_t first = image_u64(clr->space, value.address);
    bool is_guid = clr_value_is(clr, value, "System.Guid");
    if (is_guid || clr_value_is(clr, value, "System.Decimal")) {
        if (image_read(clr->space, value.address, bytes, sizeof bytes))
            (is_guid ? value_add_guid : value_add_decimal)(out, bytes);
    } else if (clr_value_is(clr, value, "System.DateTime")) {
        value_add_date_time(out, first);
    } else if (clr_value_is(clr, value, "System.TimeSpan") ||
               clr_value_is(clr, value, "System.TimeOnly")) {
        value_add_time_span(out, (int64_t)first);
    } else if (clr_value_is(clr, value, "System.DateOnly")) {
        value_add_date_time(out, (image_u32(clr->space, value.address) & 0x3fffff) *
                                     (uint64_t)TICKS_PER_DAY);
        buffer_truncate(out, strcspn(buffer_text(out), "T"));
    } else if (clr_value_is(clr, value, "System.DateTimeOffset")) {
        clr_value utc = clr_value_named(clr, value, "_dateTime");
        if (utc.element)
            value_add_date_time_offset(out, image_u64(clr->space, utc.address),
                                       (int16_t)clr_value_integer(clr, value, "_offsetMinutes"));
    }
    return out->size > 0;
}

static bool add_typeof(buffer *out, clr_runtime *clr, clr_value value) {
    if (!clr_value_is(clr, value, "System.RuntimeType"))
        return false;
    const clr_type *type = clr_type_at(clr, (uint64_t)clr_value_integer(clr, value, "m_handle"));
    const char *name = type ? clr_type_name(clr, type) : NULL;
    if (!name)
        return false;
    buffer_add_text(out, "typeof(");
    type_name_add(out, name, false);
    buffer_add_char(out, ')');
    return true;
}

static void add_delegate_method(buffer *out, clr_runtime *clr, clr_value value) {
    clr_method method =
        clr_method_at(clr, clr_delegate_method(clr, (clr_object){value.address, value.type}));
    const char *owner = method.owner ? clr_type_name(clr, method.owner) : NULL;
    if (!method.name)
        return;
    if (owner) {
        type_name_add(out, owner, false);
        buffer_add_char(out, '.');
    }
    buffer_add_text(out, method.name);
}

/* Values that hold others. */

typedef struct {
    value_reader *reader;
    value_node *node;
    int depth, nesting;
    bool has_keys;
} node_filler;

static value_node read_value(value_reader *self, clr_value value, int depth, int nesting,
                             size_t most_units);

static bool has_room(value_reader *self, int nesting) {
    if (self->bytes < VALUE_MAX_BYTES && nesting < MAX_NESTING)
        return true;
    inspection_add_shortfall(self->found,
                             "there is too much to show, so ask for a lower --depth or --top");
    return false;
}

bool value_reader_has_room(value_reader *self) {
    return has_room(self, 0);
}

static void add_child(const node_filler *self, value_list *list, clr_value value, int depth,
                      const char *field_name) {
    value_node child = read_value(self->reader, value, depth, self->nesting + 1, VALUE_MAX_UNITS);
    if (field_name) {
        buffer name = {0};
        names_add_member(&name, field_name);
        self->reader->bytes += name.size;
        child.name = buffer_release(&name);
    }
    *(value_node *)ARRAY_PUSH(list) = child;
}

/* The most derived first, and none of `end` or its bases. */
static void add_fields(const node_filler *self, clr_value owner, const clr_type *end) {
    clr_runtime *clr = self->reader->clr;
    const clr_type *type = owner.type;
    for (int bases = 0; type && type != end && bases < MAX_BASES; bases++) {
        clr_fields fields = clr_type_fields(clr, type);
        if (!type->module || !type->module->tables)
            inspection_add_shortfall(self->reader->found,
                                     "the dump lacks the metadata of some types");
        self->reader->bytes += fields.count;
        for (size_t i = 0; i < fields.count && has_room(self->reader, self->nesting); i++)
            if (fields.items[i].kind == FIELD_OF_INSTANCE)
                add_child(self, &self->node->fields, clr_value_field(clr, owner, &fields.items[i]),
                          self->depth, fields.items[i].name);
        type = clr_type_at(clr, type->parent);
    }
}

static bool add_item(void *context, clr_value key, clr_value item) {
    const node_filler *self = context;
    if (self->has_keys)
        add_child(self, &self->node->keys, key, -1, NULL);
    add_child(self, &self->node->items, item, self->depth, NULL);
    return self->node->items.count < self->reader->most_items &&
           has_room(self->reader, self->nesting);
}

static void add_items(node_filler *self, const item_source *collection) {
    value_reader *reader = self->reader;
    self->has_keys = items_have_keys(collection);
    items_walk(reader->clr, collection, (item_walk){self, add_item, 0, &reader->steps_left});
    size_t count = self->node->items.count;
    if (count < collection->count && count < reader->most_items && has_room(reader, self->nesting))
        inspection_add_shortfall(reader->found, "a collection has fewer items than its count says");
}

/* An object is opened again only if more of it would show. */
static bool was_opened(value_reader *self, uint64_t address, int depth) {
    uint64_t key[2] = {address};
    span bytes = {(const uint8_t *)key, sizeof key};
    size_t before = self->opened.count;
    for (int below = 0; below <= depth; below++) {
        key[1] = (uint64_t)below;
        interned_add(&self->opened, bytes);
    }
    self->bytes += 100 * (self->opened.count - before);
    return self->opened.count == before;
}

static void read_content(node_filler *self, clr_value value, buffer *text) {
    clr_runtime *clr = self->reader->clr;
    value_node *node = self->node;
    item_source collection;
    node->kind = value.element == SIG_STRUCT ? VALUE_STRUCT : VALUE_OBJECT;
    if (items_open(clr, value, &collection)) {
        node->kind = VALUE_COLLECTION;
        node->count = collection.count;
        self->reader->bytes += 16 * (size_t)collection.parts;
    } else if (clr_type_is(clr, value.type, "System.Delegate")) {
        node->kind = VALUE_DELEGATE;
        add_delegate_method(text, clr, value);
    }
    if (node->kind != VALUE_STRUCT && self->depth-- < 0)
        return;
    node->is_repeat =
        value.element == SIG_CLASS && was_opened(self->reader, value.address, self->depth + 1);
    node->is_open = !node->is_repeat && has_room(self->reader, self->nesting);
    if (!node->is_open)
        return;
    if (node->kind == VALUE_DELEGATE) {
        clr_value target = clr_value_named(clr, value, "_target");
        if (target.address != value.address) /* as it is for a static method */
            add_child(self, &node->fields, target, self->depth, "_target");
        return;
    }
    bool is_collection = node->kind == VALUE_COLLECTION;
    add_fields(self, value, is_collection ? collection.base : NULL);
    if (is_collection)
        add_items(self, &collection);
}

static void read_kind(node_filler *self, clr_value value, buffer *text, size_t most_units) {
    clr_runtime *clr = self->reader->clr;
    value_node *node = self->node;
    if (signature_element_size(value.element)) {
        uint64_t bits = clr_value_bits(clr, value);
        if (!value.type || !add_enum_names(self->reader, text, value.type, bits))
            node->kind = add_number(text, value.element, bits);
        node->kind = value.type ? VALUE_ENUM : node->kind;
    } else if (value.element == SIG_CLASS && !value.address) {
        node->kind = VALUE_NULL;
    } else if (!value.type || value.type->kind == TYPE_FREE) {
        node->kind = VALUE_MISSING;
    } else if (value.type->kind == TYPE_STRING) {
        bool is_there =
            value_add_string(text, clr, (clr_object){value.address, value.type}, most_units);
        node->kind = is_there ? VALUE_STRING : VALUE_MISSING;
        node->count = clr_value_length(clr, value);
        node->is_cut = node->count > most_units;
    } else if (value.element == SIG_STRUCT ? add_known_struct(text, clr, value)
                                           : add_typeof(text, clr, value)) {
        node->kind = VALUE_TEXT;
    } else {
        read_content(self, value, text);
    }
}

static value_node read_value(value_reader *self, clr_value value, int depth, int nesting,
                             size_t most_units) {
    value_node node = {.address = value.element == SIG_CLASS ? value.address : 0};
    buffer text = {0};
    value = clr_value_unwrapped(self->clr, value);
    const char *type =
        value.type ? clr_type_name(self->clr, value.type) : signature_element_name(value.element);
    node.type = type ? must_strdup(type) : NULL;
    read_kind(&(node_filler){self, &node, depth, nesting, false}, value, &text, most_units);
    if (node.kind == VALUE_MISSING)
        inspection_add_shortfall(self->found, "some values cannot be read from the dump");
    /* Room for the array that holds it counts too. */
    self->bytes += 2 * sizeof node + text.size + (type ? strlen(type) : 0);
    if (text.size || node.kind == VALUE_STRING)
        node.text = buffer_release(&text);
    buffer_free(&text);
    return node;
}

value_node value_read(value_reader *self, clr_value value, int depth, size_t most_units) {
    return read_value(self, value, depth, 0, most_units);
}

value_node value_read_constant(const metadata *tables, uint32_t field_row) {
    field_constant constant = metadata_constant(tables, field_row);
    const char *type = signature_element_name(constant.element);
    value_node node = {.kind = constant.element ? VALUE_NULL : VALUE_MISSING, .is_constant = true};
    buffer text = {0};
    if (!type)
        return node;
    if (constant.element == SIG_STRING) {
        node.kind = VALUE_STRING;
        node.count = constant.bytes.size / 2;
        node.is_cut = node.count > VALUE_MAX_ROOT_UNITS;
        value_add_units(&text, (span){constant.bytes.data,
                                      2 * (node.is_cut ? VALUE_MAX_ROOT_UNITS : node.count)});
    } else {
        node.kind =
            add_number(&text, constant.element, clr_bits_of(constant.element, constant.bytes));
    }
    node.type = must_strdup(type);
    node.text = buffer_release(&text);
    return node;
}
