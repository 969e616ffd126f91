#include "memory/metadata/sample.h"

typedef struct {
    buffer rows, texts, blobs;
    uint32_t counts[TABLE_COUNT];
    bool is_wide;
} writer;

static void add_index(writer *out, size_t index) {
    if (out->is_wide)
        buffer_add_u32(&out->rows, (uint32_t)index);
    else
        buffer_add_u16(&out->rows, (uint16_t)index);
}

/* A letter for each column: 2 or 4 for a number, t for a text, b for a blob's size and bytes. */
static void add_row(writer *out, metadata_table table, const char *columns, ...) {
    va_list values;
    va_start(values, columns);
    out->counts[table]++;
    for (; *columns; columns++) {
        if (*columns == 't') {
            const char *text = va_arg(values, const char *);
            add_index(out, out->texts.size);
            buffer_add(&out->texts, text, strlen(text) + 1);
        } else if (*columns == 'b') {
            int size = va_arg(values, int);
            add_index(out, out->blobs.size);
            buffer_add_char(&out->blobs, (char)size);
            buffer_add(&out->blobs, va_arg(values, const char *), (size_t)size);
        } else {
            uint32_t number = (uint32_t)va_arg(values, int);
            buffer_add(&out->rows, &number, (size_t)(*columns - '0'));
        }
    }
    va_end(values);
}

static void add_rows(writer *out, sample_options options) {
    add_row(out, TABLE_TYPE_REF, "2tt", 1 << 2 | 2, "List`1", "System.Collections.Generic");
    add_row(out, TABLE_TYPE_REF, "2tt", 1 << 2 | 3, "Enumerator", "");
    add_row(out, TABLE_TYPE_REF, "2tt", (options.has_nesting_cycle ? 3 << 2 | 3 : 1 << 2 | 2),
            "FlagsAttribute", "System");
    add_row(out, TABLE_TYPE_DEF, "4tt222", 0, "<Module>", "", 0, 1, 1);
    add_row(out, TABLE_TYPE_DEF, "4tt222", 1, "Cache`1", "Shop", 0, 1, 1);
    add_row(out, TABLE_TYPE_DEF, "4tt222", 2, "Entry", "", 0, 3, 2);
    add_row(out, TABLE_TYPE_DEF, "4tt222", 0, "Odd,Name", "", 0, 4, 2);
    for (int row = 3; options.is_uncompressed && row > 0; row--)
        add_row(out, TABLE_FIELD_PTR, "2", row);
    for (int i = 0; i < 3; i++) {
        int which = options.is_uncompressed ? 2 - i : i;
        if (which == 0)
            add_row(out, TABLE_FIELD, "2tb", 0, "Items", 7, "\x06\x15\x12\x05\x01\x13\x00");
        else
            add_row(out, TABLE_FIELD, "2tb", which == 1 ? FIELD_IS_STATIC : FIELD_IS_LITERAL,
                    which == 1 ? "Hits" : "Limit", 2, "\x06\x08");
    }
    add_row(out, TABLE_METHOD, "422tb2", 0x2050, 0, 6, "Add", 4, "\x20\x01\x01\x0e", 1);
    add_row(out, TABLE_MEMBER_REF, "2tb", 3 << 3 | 1, ".ctor", 3, "\x20\x00\x01");
    add_row(out, TABLE_CONSTANT, "22b", 8, (options.is_uncompressed ? 1 : 3) << 2, 4, "\x4d\0\0\0");
    add_row(out, TABLE_ATTRIBUTE, "22b", SAMPLE_ENTRY << 5 | 3, 1 << 3 | 3, 0, "");
    add_row(out, TABLE_TYPE_SPEC, "b", 5, "\x15\x12\x08\x01\x08");
    add_row(out, TABLE_ASSEMBLY, "422224btt", 0, 1, 0, 0, 0, 0, 0, "", "Shop", "");
    add_row(out, TABLE_ASSEMBLY_REF, "22224bttb", 8, 0, 0, 0, 0, 0, "", "System.Runtime", "", 0,
            "");
    if (options.is_uncompressed)
        add_row(out, TABLE_NESTED_CLASS, "22", 9, 1);
    if (options.has_nesting_cycle)
        add_row(out, TABLE_NESTED_CLASS, "22", SAMPLE_CACHE, SAMPLE_ENTRY);
    add_row(out, TABLE_NESTED_CLASS, "22", SAMPLE_ENTRY, SAMPLE_CACHE);
}

static buffer table_stream(const writer *rows, sample_options options) {
    buffer out = {0};
    uint64_t present = 0;
    for (int table = 0; table < TABLE_COUNT; table++)
        present |= (uint64_t)(rows->counts[table] > 0) << table;
    buffer_add(&out, "\0\0\0\0\2\0", 6);
    buffer_add_u16(&out, (options.has_wide_heaps ? 7 : 0) | (options.is_uncompressed ? 0x40 : 0));
    buffer_add_u64(&out, present);
    buffer_add_u64(&out, options.is_uncompressed ? 0 : present);
    for (int table = 0; table < TABLE_COUNT; table++)
        if (rows->counts[table])
            buffer_add_u32(&out, rows->counts[table]);
    if (options.is_uncompressed)
        buffer_add_u32(&out, 0);
    buffer_add(&out, rows->rows.data, rows->rows.size);
    return out;
}

buffer sample_metadata(sample_options options) {
    writer rows = {.is_wide = options.has_wide_heaps};
    buffer_add_char(&rows.texts, 0);
    buffer_add_char(&rows.blobs, 0);
    add_rows(&rows, options);
    buffer streams[] = {table_stream(&rows, options), rows.texts, rows.blobs};
    const char *names[] = {options.is_uncompressed ? "#-\0" : "#~\0", "#Strings\0\0\0",
                           "#Blob\0\0"};
    buffer out = {0};
    buffer_add(&out, "BSJB\1\0\1\0\0\0\0\0\4\0\0\0v4\0\0\0\0\3\0", 24);
    size_t offset = 24 + 12 + 20 + 16;
    for (int i = 0; i < 3; i++) {
        buffer_add_u32(&out, (uint32_t)offset);
        buffer_add_u32(&out, (uint32_t)streams[i].size);
        buffer_add(&out, names[i], (strlen(names[i]) + 4) & ~3U);
        offset += streams[i].size;
    }
    for (int i = 0; i < 3; i++) {
        buffer_add(&out, streams[i].data, streams[i].size);
        buffer_free(&streams[i]);
    }
    buffer_free(&rows.rows);
    return out;
}
