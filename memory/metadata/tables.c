#include "memory/metadata/tables.h"

#include "base/memory.h"

#include <stdlib.h>

#define SIGNATURE 0x424a5342
#define MAX_COLUMNS 9
#define MAX_ROWS 0xfffffeU
#define MAX_ATTRIBUTES 64
#define HAS_EXTRA_WORD 0x40
#define KNOWN_TABLES (TABLE_METHOD_LINES + 1)

/* A column is the number of the table that it points into, or one of these. */
enum {
    TYPE_DEF_OR_REF = 0x40,
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    SCOPE,
    TYPE_OR_METHOD,
    TEXT,
    GUID,
    BLOB,
    U16,
    U32,
    UNUSED,
};

/* ECMA-335, II.24.2.6. */
static const struct {
    uint8_t bits, count, tables[22];
} coded_indexes[] = {
    {2, 3, {0x02, 0x01, 0x1b}},
    {2, 3, {0x04, 0x08, 0x17}},
    {5, 22, {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14,
             0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2c, 0x2b}},
    {1, 2, {0x04, 0x08}},
    {2, 3, {0x02, 0x06, 0x20}},
    {3, 5, {0x02, 0x01, 0x1a, 0x06, 0x1b}},
    {1, 2, {0x14, 0x17}},
    {1, 2, {0x06, 0x0a}},
    {1, 2, {0x04, 0x06}},
    {2, 3, {0x26, 0x23, 0x27}},
    {3, 4, {UNUSED, UNUSED, 0x06, 0x0a}},
    {2, 4, {0x00, 0x1a, 0x23, 0x01}},
    {1, 2, {0x02, 0x06}},
};

/* II.22. No column points into table 0, so 0 ends a row. */
static const uint8_t schema[KNOWN_TABLES][MAX_COLUMNS] = {
    [TABLE_MODULE] = {U16, TEXT, GUID, GUID, GUID},
    [TABLE_TYPE_REF] = {SCOPE, TEXT, TEXT},
    [TABLE_TYPE_DEF] = {U32, TEXT, TEXT, TYPE_DEF_OR_REF, TABLE_FIELD, TABLE_METHOD},
    [TABLE_FIELD_PTR] = {TABLE_FIELD},
    [TABLE_FIELD] = {U16, TEXT, BLOB},
    [TABLE_METHOD_PTR] = {TABLE_METHOD},
    [TABLE_METHOD] = {U32, U16, U16, TEXT, BLOB, 0x08},
    [0x07] = {0x08},                            /* ParamPtr */
    [0x08] = {U16, U16, TEXT},                  /* Param */
    [0x09] = {TABLE_TYPE_DEF, TYPE_DEF_OR_REF}, /* InterfaceImpl */
    [TABLE_MEMBER_REF] = {MEMBER_PARENT, TEXT, BLOB},
    [TABLE_CONSTANT] = {U16, HAS_CONSTANT, BLOB},
    [TABLE_ATTRIBUTE] = {HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB},
    [0x0d] = {HAS_MARSHAL, BLOB},                                    /* FieldMarshal */
    [0x0e] = {U16, HAS_SECURITY, BLOB},                              /* DeclSecurity */
    [0x0f] = {U16, U32, TABLE_TYPE_DEF},                             /* ClassLayout */
    [0x10] = {U32, TABLE_FIELD},                                     /* FieldLayout */
    [0x11] = {BLOB},                                                 /* StandAloneSig */
    [0x12] = {TABLE_TYPE_DEF, 0x14},                                 /* EventMap */
    [0x13] = {0x14},                                                 /* EventPtr */
    [0x14] = {U16, TEXT, TYPE_DEF_OR_REF},                           /* Event */
    [0x15] = {TABLE_TYPE_DEF, 0x17},                                 /* PropertyMap */
    [0x16] = {0x17},                                                 /* PropertyPtr */
    [0x17] = {U16, TEXT, BLOB},                                      /* Property */
    [0x18] = {U16, TABLE_METHOD, HAS_SEMANTICS},                     /* MethodSemantics */
    [0x19] = {TABLE_TYPE_DEF, METHOD_DEF_OR_REF, METHOD_DEF_OR_REF}, /* MethodImpl */
    [0x1a] = {TEXT},                                                 /* ModuleRef */
    [TABLE_TYPE_SPEC] = {BLOB},
    [0x1c] = {U16, FORWARDED, TEXT, 0x1a}, /* ImplMap */
    [0x1d] = {U32, TABLE_FIELD},           /* FieldRVA */
    [0x1e] = {U32, U32},                   /* EncLog */
    [0x1f] = {U32},                        /* EncMap */
    [TABLE_ASSEMBLY] = {U32, U16, U16, U16, U16, U32, BLOB, TEXT, TEXT},
    [0x21] = {U32},           /* AssemblyProcessor */
    [0x22] = {U32, U32, U32}, /* AssemblyOS */
    [TABLE_ASSEMBLY_REF] = {U16, U16, U16, U16, U32, BLOB, TEXT, TEXT, BLOB},
    [0x24] = {U32, TABLE_ASSEMBLY_REF},              /* AssemblyRefProcessor */
    [0x25] = {U32, U32, U32, TABLE_ASSEMBLY_REF},    /* AssemblyRefOS */
    [0x26] = {U32, TEXT, BLOB},                      /* File */
    [0x27] = {U32, U32, TEXT, TEXT, IMPLEMENTATION}, /* ExportedType */
    [0x28] = {U32, U32, TEXT, IMPLEMENTATION},       /* ManifestResource */
    [TABLE_NESTED_CLASS] = {TABLE_TYPE_DEF, TABLE_TYPE_DEF},
    [TABLE_GENERIC_PARAM] = {U16, U16, TYPE_OR_METHOD, TEXT},
    [TABLE_METHOD_SPEC] = {METHOD_DEF_OR_REF, BLOB},
    [0x2c] = {TABLE_GENERIC_PARAM, TYPE_DEF_OR_REF}, /* GenericParamConstraint */
    [TABLE_DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [TABLE_METHOD_LINES] = {TABLE_DOCUMENT, BLOB},
};

typedef struct {
    const uint8_t *start;
    uint32_t rows;
    uint8_t offsets[MAX_COLUMNS + 1]; /* the last is the size of a row */
} table_place;

struct metadata {
    span texts, blobs, pdb_stream;
    table_place places[KNOWN_TABLES];
    uint32_t *outer_types; /* by row; only where NestedClass is not sorted */
};

/* Opening. */

/* Returns the stream of tables. */
static span read_streams(metadata *tables, span bytes) {
    cursor in = cursor_over(bytes);
    span found = {0};
    if (cursor_u32(&in) != SIGNATURE)
        return found;
    cursor_take(&in, 8);
    cursor_take(&in, (size_t)cursor_u32(&in) + 2);
    for (unsigned left = cursor_u16(&in); left > 0; left--) {
        uint32_t offset = cursor_u32(&in), size = cursor_u32(&in);
        size_t length = in.left ? strnlen((const char *)in.at, in.left < 32 ? in.left : 32) : 0;
        const char *name = (const char *)cursor_take(&in, (length + 4) & ~(size_t)3).data;
        if (in.failed || length == 32 || offset > bytes.size || size > bytes.size - offset)
            return (span){0};
        span stream = {bytes.data + offset, size};
        if (strcmp(name, "#~") == 0 || strcmp(name, "#-") == 0)
            found = stream;
        else if (strcmp(name, "#Strings") == 0)
            tables->texts = stream;
        else if (strcmp(name, "#Blob") == 0)
            tables->blobs = stream;
        else if (strcmp(name, "#Pdb") == 0)
            tables->pdb_stream = stream;
    }
    return found;
}

static bool is_wide(const metadata *tables, unsigned column, unsigned wide_heaps) {
    if (column < KNOWN_TABLES)
        return tables->places[column].rows > 0xffff;
    if (column >= U16)
        return column == U32;
    if (column >= TEXT)
        return wide_heaps >> (column - TEXT) & 1;
    unsigned kind = column - TYPE_DEF_OR_REF;
    for (unsigned i = 0; i < coded_indexes[kind].count; i++) {
        unsigned table = coded_indexes[kind].tables[i];
        if (table != UNUSED && tables->places[table].rows > 0xffffU >> coded_indexes[kind].bits)
            return true;
    }
    return false;
}

static void place_table(metadata *tables, unsigned table, unsigned wide_heaps, cursor *in) {
    table_place *place = &tables->places[table];
    for (unsigned i = 0; i < MAX_COLUMNS; i++) {
        unsigned column = schema[table][i];
        unsigned size = !column ? 0 : is_wide(tables, column, wide_heaps) ? 4 : 2;
        place->offsets[i + 1] = (uint8_t)(place->offsets[i] + size);
    }
    place->start = cursor_take(in, (size_t)place->rows * place->offsets[MAX_COLUMNS]).data;
}

static void index_outer_types(metadata *tables) {
    uint32_t types = metadata_type_count(tables);
    tables->outer_types = must_alloc(((size_t)types + 1) * sizeof *tables->outer_types);
    for (uint32_t row = 1; row <= tables->places[TABLE_NESTED_CLASS].rows; row++) {
        uint32_t inner = metadata_cell(tables, TABLE_NESTED_CLASS, row, 0);
        if (inner <= types)
            tables->outer_types[inner] = metadata_cell(tables, TABLE_NESTED_CLASS, row, 1);
    }
}

static bool read_tables(metadata *tables, span stream) {
    cursor in = cursor_over(stream);
    cursor_take(&in, 6);
    unsigned wide_heaps = cursor_u16(&in);
    uint64_t present = cursor_u64(&in), sorted = cursor_u64(&in);
    for (unsigned table = 0; table < 64; table++) {
        uint32_t rows = present >> table & 1 ? cursor_u32(&in) : 0;
        if (rows > MAX_ROWS)
            return false;
        if (table < KNOWN_TABLES)
            tables->places[table].rows = rows;
    }
    if (wide_heaps & HAS_EXTRA_WORD)
        cursor_u32(&in);
    for (unsigned table = 0; table < KNOWN_TABLES; table++)
        if (tables->places[table].rows)
            place_table(tables, table, wide_heaps, &in);
    if (in.failed)
        return false;
    if (!(sorted >> TABLE_NESTED_CLASS & 1))
        index_outer_types(tables);
    return true;
}

metadata *metadata_open(span bytes) {
    metadata *tables = must_alloc(sizeof *tables);
    if (read_tables(tables, read_streams(tables, bytes)))
        return tables;
    free(tables);
    return NULL;
}

void metadata_free(metadata *tables) {
    if (tables)
        free(tables->outer_types);
    free(tables);
}

/* Cells. */

uint32_t metadata_row_count(const metadata *tables, metadata_table table) {
    return tables && table < KNOWN_TABLES ? tables->places[table].rows : 0;
}

static uint32_t to_token(unsigned kind, uint32_t value) {
    unsigned bits = coded_indexes[kind].bits, tag = value & ((1U << bits) - 1);
    if (tag >= coded_indexes[kind].count || value >> bits > MAX_ROWS)
        return 0;
    return TOKEN(coded_indexes[kind].tables[tag], value >> bits);
}

static uint32_t raw_cell(const metadata *tables, metadata_table table, uint32_t row,
                         unsigned column) {
    const table_place *place = &tables->places[table];
    const uint8_t *at = place->start + (size_t)(row - 1) * place->offsets[MAX_COLUMNS];
    uint32_t value = 0;
    for (unsigned i = place->offsets[column + 1]; i > place->offsets[column]; i--)
        value = value << 8 | at[i - 1];
    return value;
}

uint32_t metadata_cell(const metadata *tables, metadata_table table, uint32_t row,
                       unsigned column) {
    if (row - 1 >= metadata_row_count(tables, table) || column >= MAX_COLUMNS)
        return 0;
    uint32_t value = raw_cell(tables, table, row, column);
    unsigned kind = schema[table][column];
    return kind >= TYPE_DEF_OR_REF && kind < TEXT ? to_token(kind - TYPE_DEF_OR_REF, value) : value;
}

const char *metadata_text(const metadata *tables, metadata_table table, uint32_t row,
                          unsigned column) {
    uint32_t at = metadata_cell(tables, table, row, column);
    if (at == 0 || at >= tables->texts.size)
        return "";
    const char *text = (const char *)tables->texts.data + at;
    size_t left = tables->texts.size - at;
    return memchr(text, 0, left < METADATA_MAX_NAME ? left : METADATA_MAX_NAME) ? text : "";
}

uint32_t metadata_read_number(cursor *in) {
    uint32_t value = cursor_u8(in);
    if (value < 0x80)
        return value;
    int more = value < 0xc0 ? 1 : 3;
    for (value &= value < 0xc0 ? 0x3f : 0x1f; more > 0; more--)
        value = value << 8 | cursor_u8(in);
    return in->failed ? 0 : value;
}

span metadata_blob_at(const metadata *tables, uint32_t at) {
    if (at == 0)
        return (span){0};
    cursor in = cursor_over(tables->blobs);
    cursor_take(&in, at);
    return cursor_take(&in, metadata_read_number(&in));
}

span metadata_blob(const metadata *tables, metadata_table table, uint32_t row, unsigned column) {
    return metadata_blob_at(tables, metadata_cell(tables, table, row, column));
}

span metadata_pdb_stream(const metadata *tables) {
    return tables ? tables->pdb_stream : (span){0};
}

/* Types and their members. */

uint32_t metadata_type_count(const metadata *tables) {
    return metadata_row_count(tables, TABLE_TYPE_DEF);
}

/* The table of pointers comes just before the table of members. */
static uint32_t list_start(const metadata *tables, uint32_t row, unsigned column,
                           metadata_table pointers) {
    uint32_t count = metadata_row_count(tables, pointers);
    uint32_t end = (count ? count : metadata_row_count(tables, pointers + 1)) + 1;
    uint32_t start = metadata_cell(tables, TABLE_TYPE_DEF, row, column);
    return start == 0 || start > end ? end : start;
}

type_definition metadata_type(const metadata *tables, uint32_t row) {
    if (row - 1 >= metadata_type_count(tables))
        return (type_definition){.name = ""};
    type_definition type = {
        .name = metadata_text(tables, TABLE_TYPE_DEF, row, 1),
        .flags = metadata_cell(tables, TABLE_TYPE_DEF, row, 0),
        .first_field = list_start(tables, row, 4, TABLE_FIELD_PTR),
        .end_field = list_start(tables, row + 1, 4, TABLE_FIELD_PTR),
        .first_method = list_start(tables, row, 5, TABLE_METHOD_PTR),
        .end_method = list_start(tables, row + 1, 5, TABLE_METHOD_PTR),
    };
    if (type.end_field < type.first_field)
        type.end_field = type.first_field;
    if (type.end_method < type.first_method)
        type.end_method = type.first_method;
    return type;
}

field_definition metadata_field(const metadata *tables, uint32_t row) {
    return (field_definition){.name = metadata_text(tables, TABLE_FIELD, row, 1),
                              .flags = metadata_cell(tables, TABLE_FIELD, row, 0),
                              .signature = metadata_blob(tables, TABLE_FIELD, row, 2)};
}

method_definition metadata_method(const metadata *tables, uint32_t row) {
    return (method_definition){.name = metadata_text(tables, TABLE_METHOD, row, 3),
                               .flags = metadata_cell(tables, TABLE_METHOD, row, 2),
                               .rva = metadata_cell(tables, TABLE_METHOD, row, 0),
                               .signature = metadata_blob(tables, TABLE_METHOD, row, 4)};
}

static uint32_t member_row(const metadata *tables, metadata_table pointers, uint32_t place) {
    return metadata_row_count(tables, pointers) ? metadata_cell(tables, pointers, place, 0) : place;
}

uint32_t metadata_field_row(const metadata *tables, uint32_t place) {
    return member_row(tables, TABLE_FIELD_PTR, place);
}

uint32_t metadata_method_row(const metadata *tables, uint32_t place) {
    return member_row(tables, TABLE_METHOD_PTR, place);
}

/* In a table that is sorted by that column: the first row with `value` or more in it. */
static uint32_t search(const metadata *tables, metadata_table table, unsigned column,
                       uint32_t value) {
    uint32_t low = 1;
    for (uint32_t high = metadata_row_count(tables, table) + 1; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (raw_cell(tables, table, middle, column) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first row that has just that value, or 0. */
static uint32_t find_row(const metadata *tables, metadata_table table, unsigned column,
                         uint32_t value) {
    uint32_t row = search(tables, table, column, value);
    return row <= metadata_row_count(tables, table) && raw_cell(tables, table, row, column) == value
               ? row
               : 0;
}

uint32_t metadata_outer_type(const metadata *tables, uint32_t row) {
    if (row - 1 >= metadata_type_count(tables))
        return 0;
    if (tables->outer_types)
        return tables->outer_types[row];
    return metadata_cell(tables, TABLE_NESTED_CLASS, find_row(tables, TABLE_NESTED_CLASS, 0, row),
                         1);
}

/* An emitted module's constants are in order too, unless its fields were defined out of order. */
field_constant metadata_constant(const metadata *tables, uint32_t field_row) {
    uint32_t row = find_row(tables, TABLE_CONSTANT, 1, field_row << 2);
    return (field_constant){(uint8_t)metadata_cell(tables, TABLE_CONSTANT, row, 0),
                            metadata_blob(tables, TABLE_CONSTANT, row, 2)};
}

static const char *attribute_name(const metadata *tables, uint32_t constructor) {
    if (TOKEN_TABLE(constructor) == TABLE_METHOD)
        return metadata_type(tables,
                             search(tables, TABLE_TYPE_DEF, 5, TOKEN_ROW(constructor) + 1) - 1)
            .name;
    uint32_t type = metadata_cell(tables, TABLE_MEMBER_REF, TOKEN_ROW(constructor), 0);
    return metadata_text(tables, TABLE_TYPE_REF,
                         TOKEN_TABLE(type) == TABLE_TYPE_REF ? TOKEN_ROW(type) : 0, 1);
}

bool metadata_has_attribute(const metadata *tables, uint32_t type_row, const char *name) {
    uint32_t first = search(tables, TABLE_ATTRIBUTE, 0, type_row << 5 | 3);
    for (uint32_t row = first;
         row < first + MAX_ATTRIBUTES &&
         metadata_cell(tables, TABLE_ATTRIBUTE, row, 0) == TOKEN(TABLE_TYPE_DEF, type_row);
         row++)
        if (strcmp(attribute_name(tables, metadata_cell(tables, TABLE_ATTRIBUTE, row, 1)), name) ==
            0)
            return true;
    return false;
}

/* Names. */

static void add_escaped(buffer *out, const char *text) {
    while (*text) {
        size_t plain = strcspn(text, ",[]&*+\\");
        buffer_add(out, text, plain);
        text += plain;
        if (*text)
            buffer_printf(out, "\\%c", *text++);
    }
}

static uint32_t outer_row(const metadata *tables, metadata_table table, uint32_t row) {
    if (table == TABLE_TYPE_DEF)
        return metadata_outer_type(tables, row);
    uint32_t scope = metadata_cell(tables, table, row, 0);
    return TOKEN_TABLE(scope) == table ? TOKEN_ROW(scope) : 0;
}

/* TypeDef and TypeRef have their names in the same columns. */
static void add_name(buffer *out, const metadata *tables, metadata_table table, uint32_t row,
                     int depth) {
    uint32_t outer = depth < METADATA_MAX_NESTING ? outer_row(tables, table, row) : 0;
    if (outer) {
        add_name(out, tables, table, outer, depth + 1);
        buffer_add_char(out, '+');
    }
    const char *space = metadata_text(tables, table, row, 2);
    add_escaped(out, space);
    if (*space)
        buffer_add_char(out, '.');
    add_escaped(out, metadata_text(tables, table, row, 1));
}

void metadata_add_type_name(buffer *out, const metadata *tables, uint32_t row) {
    add_name(out, tables, TABLE_TYPE_DEF, row, 1);
}

void metadata_add_reference_name(buffer *out, const metadata *tables, uint32_t row) {
    add_name(out, tables, TABLE_TYPE_REF, row, 1);
}

const char *metadata_assembly_name(const metadata *tables) {
    return metadata_text(tables, TABLE_ASSEMBLY, 1, 7);
}

const char *metadata_reference_assembly(const metadata *tables, uint32_t row) {
    for (int depth = 1; depth < METADATA_MAX_NESTING && outer_row(tables, TABLE_TYPE_REF, row);
         depth++)
        row = outer_row(tables, TABLE_TYPE_REF, row);
    uint32_t scope = metadata_cell(tables, TABLE_TYPE_REF, row, 0);
    return TOKEN_TABLE(scope) == TABLE_ASSEMBLY_REF
               ? metadata_text(tables, TABLE_ASSEMBLY_REF, TOKEN_ROW(scope), 6)
               : "";
}
