#include "memory/metadata/pdb.h"

#include "base/file.h"
#include "base/memory.h"
#include "memory/pdb_store.h"
#include "support/expect.h"
#include "support/seeded.h"

#include <fcntl.h>

#define ID ((span){(const uint8_t *)"0123456789abcdefghij", PDB_ID_BYTES})
#define SEEDS CLRWATCH_SOURCE_DIR "/tests/fuzz/corpus/pdb/"

static void add_number(buffer *out, uint32_t value, int length) {
    value |= length == 1 ? 0 : length == 2 ? 0x8000 : 0xc0000000;
    while (length-- > 0)
        buffer_add_char(out, (char)(value >> 8 * length));
}

static void add_unsigned(buffer *out, uint32_t value) {
    add_number(out, value, value < 0x80 ? 1 : value < 0x4000 ? 2 : 4);
}

static void add_signed(buffer *out, int32_t value) {
    int length = value >= -64 && value < 64 ? 1 : value >= -8192 && value < 8192 ? 2 : 4;
    uint32_t mask = length == 1 ? 0x7f : length == 2 ? 0x3fff : 0x1fffffff;
    add_number(out, (((uint32_t)value << 1) & mask) | (value < 0), length);
}

static void add_stream_header(buffer *out, size_t offset, size_t size, const char name[8]) {
    buffer_add_u32(out, (uint32_t)offset);
    buffer_add_u32(out, (uint32_t)size);
    buffer_add(out, name, (strlen(name) + 4) & ~3U);
}

// With the documents /src/a.cs and a.cs, and one method that has these points.
static buffer make_pdb(const buffer *points) {
    static const char names[] = "\0\3src\4a.cs\4/\0\1\5\2\0\5";
    static const uint16_t rows[] = {10, 0, 0, 0, 15, 0, 0, 0, 0, sizeof names - 1};
    enum {
        HEADER = 16 + 4 + 16 + 12 + 16,
        TABLES = 24 + 8 + sizeof rows
    };
    buffer blobs = {0};
    buffer out = {0};
    buffer_add(&blobs, names, sizeof names - 1);
    add_unsigned(&blobs, (uint32_t)points->size);
    buffer_add(&blobs, points->data, points->size);
    buffer_add(&out, "BSJB\1\0\1\0\0\0\0\0\0\0\0\0\0\0\3\0", 20);
    add_stream_header(&out, HEADER, ID.size, (char[8]){"#Pdb"});
    add_stream_header(&out, HEADER + ID.size, TABLES, (char[8]){"#~"});
    add_stream_header(&out, HEADER + ID.size + TABLES, blobs.size, (char[8]){"#Blob"});
    buffer_add(&out, ID.data, ID.size);
    buffer_add_u64(&out, 0);
    buffer_add_u64(&out, 3ULL << TABLE_DOCUMENT);
    buffer_add_u64(&out, 0);
    buffer_add_u32(&out, 2);
    buffer_add_u32(&out, 1);
    buffer_add(&out, rows, sizeof rows);
    buffer_add(&out, blobs.data, blobs.size);
    buffer_free(&blobs);
    return out;
}

// Sets what each IL offset must give, and returns how many it has set.
static uint32_t make_points(seeded *random, buffer *points, pdb_line *wanted) {
    uint32_t document = 1, line = 0, end = 0;
    buffer_add(points, "\0\1", 2);
    for (uint32_t i = 0, step = 0; i < 20; i++) {
        if (i && seeded_below(random, 5) == 0) {
            add_unsigned(points, 0);
            add_unsigned(points, document = 3 - document);
        }
        add_unsigned(points, step);
        bool is_hidden = seeded_below(random, 4) == 0;
        uint32_t next =
            1 + (uint32_t)seeded_below(random, (size_t)1 << (4 + 6 * seeded_below(random, 3)));
        buffer_add(points, is_hidden ? "\0\0" : i % 2 ? "\0\5" : "\2\3", 2);
        if (!is_hidden) {
            line ? add_signed(points, (int32_t)(next - line)) : add_unsigned(points, next);
            add_unsigned(points, 8);
            line = next;
        }
        step = 1 + (uint32_t)seeded_below(random, 150);
        for (uint32_t k = 0; k < step; k++)
            wanted[end++] = is_hidden ? (pdb_line){0} : (pdb_line){document, line};
    }
    return end;
}

Test(pdb, gives_each_offset_the_line_of_its_sequence_point_and_none_to_hidden_code) {
    seeded random = {18};
    for (int round = 0; round < 30; round++) {
        pdb_line wanted[20 * 150];
        buffer points = {0};
        uint32_t end = make_points(&random, &points, wanted);
        buffer bytes = make_pdb(&points);
        metadata *pdb = pdb_open(buffer_span(&bytes), ID);
        uint64_t budget = UINT64_MAX;
        uint32_t wrong = 0;
        for (uint32_t offset = 0; offset < end; offset++) {
            pdb_line found = pdb_find_line(pdb, 1, offset, &budget);
            wrong += found.line != wanted[offset].line || found.document != wanted[offset].document;
        }
        cr_expect_eq(wrong, 0, "round %d", round);
        cr_expect_eq(pdb_find_line(pdb, 2, 0, &budget).line, 0);
        metadata_free(pdb);
        buffer_free(&bytes);
        buffer_free(&points);
    }
}

Test(pdb, joins_paths_keeps_to_its_budget_and_refuses_another_build) {
    buffer points = {0}, path = {0};
    buffer_add(&points, "\0\1\0\0\5\x2a\1", 7);
    buffer bytes = make_pdb(&points);
    metadata *pdb = pdb_open(buffer_span(&bytes), ID);
    cr_assert(pdb_document_path(pdb, 1, &path));
    expect_text(path.data, "/src/a.cs");
    cr_assert(pdb_document_path(pdb, 2, &path));
    expect_text(path.data, "a.cs");
    cr_expect_not(pdb_document_path(pdb, 3, &path));
    uint64_t budget = 10;
    cr_expect_eq(pdb_find_line(pdb, 1, 0, &budget).line, 42);
    cr_expect_eq(pdb_find_line(pdb, 1, 0, &budget).line, 0);
    cr_expect_null(pdb_open(buffer_span(&bytes),
                            (span){(const uint8_t *)"0123456789abcdefghiJ", PDB_ID_BYTES}));
    metadata_free(pdb);
    buffer_free(&bytes);
    buffer_free(&points);
    buffer_free(&path);
}

static buffer read_seed(const char *path) {
    buffer bytes = {0};
    cr_assert(file_read_at(AT_FDCWD, path, PDB_MAX_BYTES, &bytes));
    return bytes;
}

static void read_part(void *context, uint64_t offset, size_t size, buffer *out) {
    cursor in = cursor_over(buffer_span(context));
    cursor_take(&in, offset);
    span part = cursor_take(&in, size < in.left ? size : in.left);
    buffer_truncate(out, 0);
    buffer_add(out, part.data, part.size);
}

Test(pdb, is_inflated_out_of_its_assembly_up_to_a_limit) {
    buffer assembly = read_seed(SEEDS "assembly"), wanted = read_seed(SEEDS "pdb"), out = {0};
    debug_directory found;
    cr_assert(debug_directory_read(&(pe_image){&assembly, read_part, true}, &found));
    expect_text(source_file_name(found.path), "Lines.pdb");
    span packed = {buffer_span(&assembly).data + found.embedded_offset, found.embedded_size};
    cr_assert(pdb_inflate(packed, wanted.size, &out));
    cr_expect(out.size == wanted.size && memcmp(out.data, wanted.data, out.size) == 0);
    metadata *pdb = pdb_open(buffer_span(&out), (span){found.id, sizeof found.id});
    cr_expect_not_null(pdb);
    metadata_free(pdb);
    cr_expect_not(pdb_inflate(packed, wanted.size - 1, &out));
    cr_expect_not(pdb_inflate((span){packed.data, packed.size / 2}, wanted.size, &out));
    memcpy(assembly.data + found.embedded_offset + 4, &(uint32_t){100}, 4);
    cr_expect_not(pdb_inflate(packed, wanted.size, &out), "it is larger than it says");
    buffer_free(&assembly);
    buffer_free(&wanted);
    buffer_free(&out);
}

static void read_any_file(void *context, const char *path, uint64_t offset, size_t size,
                          buffer *out) {
    (void)path;
    read_part(context, offset, size, out);
}

static size_t count_lines(buffer *file, il_place place) {
    pdb_store *store = pdb_store_new((pdb_file_reader){file, read_any_file, NULL});
    line_finder finder = pdb_store_finder(store);
    size_t count = 0;
    for (uint32_t row = 1; row < 12; row++) {
        place.method_token = TOKEN(TABLE_METHOD, row);
        source_line found = finder.find(finder.context, &place);
        count += found.line && *found.file;
    }
    pdb_store_free(store);
    return count;
}

Test(pdb, beside_an_assembly_or_in_it_gives_lines_only_to_its_own_build_however_damaged) {
    buffer files[] = {read_seed(SEEDS "assembly"), read_seed(SEEDS "pdb")};
    il_place place = {"/app/Lines.dll", "C:\\obj\\Lines.pdb", {0}, 0, 0};
    debug_directory found;
    cr_assert(debug_directory_read(&(pe_image){&files[0], read_part, true}, &found));
    memcpy(place.pdb_guid, found.id, sizeof place.pdb_guid);
    il_place other = place;
    other.pdb_guid[3] ^= 0x55;
    other.pdb_guid[15] ^= 0x55;
    seeded random = {18};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        cr_expect_geq(count_lines(&files[i], place), 8);
        for (int round = 0; round < 200; round++) {
            buffer damaged = {0};
            buffer_add(&damaged, files[i].data, files[i].size);
            if (round)
                seeded_damage(&random, &damaged);
            count_lines(&damaged, place); // for the sanitizers
            cr_expect_eq(count_lines(&damaged, other), 0);
            buffer_free(&damaged);
        }
        buffer_free(&files[i]);
    }
}
