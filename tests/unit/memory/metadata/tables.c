#include "base/memory.h"
#include "memory/metadata/sample.h"
#include "memory/metadata/signature.h"
#include "support/expect.h"
#include "support/seeded.h"

#include <stdlib.h>

static void expect_name(const metadata *tables, uint32_t token, const char *wanted) {
    buffer name = {0};
    signature_add_token_name(&name, tables, token);
    expect_text(buffer_text(&name), wanted);
    buffer_free(&name);
}

static void expect_members(const metadata *tables) {
    type_definition cache = metadata_type(tables, SAMPLE_CACHE);
    cr_expect_eq(cache.end_field - cache.first_field, 2);
    cr_expect_eq(cache.end_method - cache.first_method, 1);
    expect_text(metadata_field(tables, metadata_field_row(tables, cache.first_field)).name,
                "Items");
    cr_expect_eq(metadata_field(tables, metadata_field_row(tables, cache.first_field + 1)).flags,
                 FIELD_IS_STATIC);
    method_definition add =
        metadata_method(tables, metadata_method_row(tables, cache.first_method));
    expect_text(add.name, "Add");
    cr_expect(add.rva == 0x2050 && add.signature.size == 4);

    field_constant limit = metadata_constant(tables, metadata_field_row(tables, cache.end_field));
    cr_expect(limit.element == SIG_I4 && limit.bytes.size == 4 && limit.bytes.data[0] == 77);
    cr_expect_eq(metadata_constant(tables, 2).element, 0);
    type_definition last = metadata_type(tables, SAMPLE_ODD);
    cr_expect(last.first_field == last.end_field && last.first_method == last.end_method);
}

Test(metadata_tables, read_alike_in_every_encoding) {
    for (int kind = 0; kind < 4; kind++) {
        buffer bytes = sample_metadata((sample_options){kind & 1, kind & 2, false});
        metadata *tables = metadata_open(buffer_span(&bytes));
        cr_assert_not_null(tables);
        cr_expect_eq(metadata_type_count(tables), 4);
        expect_text(metadata_assembly_name(tables), "Shop");
        expect_name(tables, TOKEN(TABLE_TYPE_DEF, SAMPLE_ENTRY), "Shop.Cache`1+Entry");
        expect_name(tables, TOKEN(TABLE_TYPE_DEF, SAMPLE_ODD), "Odd\\,Name");
        expect_name(tables, TOKEN(TABLE_TYPE_REF, 2),
                    "System.Collections.Generic.List`1+Enumerator");
        expect_text(metadata_reference_assembly(tables, 2), "System.Runtime");
        cr_expect_eq(signature_plain_type(tables, TOKEN(TABLE_TYPE_SPEC, 1)),
                     TOKEN(TABLE_TYPE_DEF, SAMPLE_CACHE));
        cr_expect(metadata_has_attribute(tables, SAMPLE_ENTRY, "FlagsAttribute"));
        cr_expect_not(metadata_has_attribute(tables, SAMPLE_CACHE, "FlagsAttribute"));
        expect_members(tables);
        metadata_free(tables);
        buffer_free(&bytes);
    }
}

Test(metadata_tables, give_nothing_for_what_is_not_there) {
    buffer bytes = sample_metadata((sample_options){0});
    metadata *tables = metadata_open(buffer_span(&bytes));
    const uint32_t rows[] = {0, 5, UINT32_MAX};
    for (size_t i = 0; i < 2 * ARRAY_LEN(rows); i++) {
        const metadata *each = i % 2 ? tables : NULL;
        expect_text(metadata_type(each, rows[i / 2]).name, "");
        expect_text(metadata_field(each, rows[i / 2]).name, "");
        cr_expect_eq(metadata_method(each, rows[i / 2]).signature.size, 0);
        cr_expect_eq(metadata_outer_type(each, rows[i / 2]), 0);
    }
    metadata_free(tables);
    buffer_free(&bytes);
}

Test(metadata_tables, end_a_cycle_of_nested_types) {
    buffer bytes = sample_metadata((sample_options){.has_nesting_cycle = true});
    metadata *tables = metadata_open(buffer_span(&bytes));
    buffer name = {0};
    metadata_add_type_name(&name, tables, SAMPLE_ENTRY);
    cr_expect_eq(name.size, METADATA_MAX_NESTING / 2 * strlen("Shop.Cache`1+Entry+") - 1);
    buffer_truncate(&name, 0);
    metadata_add_reference_name(&name, tables, 3);
    cr_expect_eq(name.size, METADATA_MAX_NESTING * strlen("System.FlagsAttribute+") - 1);
    expect_text(metadata_reference_assembly(tables, 3), "");
    buffer_free(&name);
    metadata_free(tables);
    buffer_free(&bytes);
}

Test(metadata_tables, refuse_every_shorter_length) {
    buffer bytes = sample_metadata((sample_options){0});
    for (size_t size = 0; size < bytes.size; size++)
        cr_assert_null(metadata_open((span){(const uint8_t *)bytes.data, size}), "at %zu", size);
    buffer_free(&bytes);
}

static bool lies_in(span part, span whole) {
    return !part.size ||
           (part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

static bool stays_within(const metadata *tables, span whole) {
    buffer name = {0};
    bool ok = true;
    for (uint32_t row = 0; row < 6; row++) {
        type_definition type = metadata_type(tables, row);
        field_definition field =
            metadata_field(tables, metadata_field_row(tables, type.first_field));
        cursor in = signature_of_field(field.signature);
        ok &= type.first_field <= type.end_field && type.end_field <= whole.size &&
              type.first_method <= type.end_method && type.end_method <= whole.size &&
              strlen(field.name) < whole.size && lies_in(field.signature, whole) &&
              lies_in(metadata_method(tables, row).signature, whole) &&
              lies_in(metadata_constant(tables, row).bytes, whole) &&
              strlen(metadata_reference_assembly(tables, row)) < whole.size;
        metadata_has_attribute(tables, row, "FlagsAttribute");
        metadata_add_type_name(&name, tables, row);
        signature_add_type_name(&name, tables, &in);
        signature_add_token_name(&name, tables,
                                 signature_plain_type(tables, TOKEN(TABLE_TYPE_SPEC, row)));
    }
    buffer_free(&name);
    return ok;
}

Test(metadata_tables, stay_within_damaged_bytes) {
    seeded random = {16};
    size_t opened = 0, faults = 0;
    for (int round = 0; round < 10000; round++) {
        buffer bytes = sample_metadata((sample_options){round & 1, round & 2, round & 4});
        if (round & 8)
            seeded_damage(&random, &bytes);
        for (int i = 0; i < 3 && bytes.size; i++)
            bytes.data[seeded_below(&random, bytes.size)] = (char)seeded_next(&random);
        // A block of just that size, so that the sanitizer sees a read past it.
        uint8_t *exact =
            memcpy(must_alloc(bytes.size + !bytes.size), buffer_text(&bytes), bytes.size);
        metadata *tables = metadata_open((span){exact, bytes.size});
        opened += tables != NULL;
        faults += tables && !stays_within(tables, (span){exact, bytes.size});
        metadata_free(tables);
        free(exact);
        buffer_free(&bytes);
    }
    cr_expect_eq(faults, 0);
    cr_expect_gt(opened, 1000);
}
