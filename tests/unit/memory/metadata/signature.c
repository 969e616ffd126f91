#include "memory/metadata/signature.h"

#include "base/memory.h"
#include "memory/metadata/sample.h"
#include "support/expect.h"
#include "support/seeded.h"

#define BYTES(text) ((span){(const uint8_t *)(text), sizeof(text) - 1})

Test(signature, names_each_kind_of_type) {
    const struct {
        span bytes;
        const char *name;
    } cases[] = {
        {BYTES("\x08"), "System.Int32"},
        {BYTES("\x1d\x1d\x0e"), "System.String[][]"},
        {BYTES("\x14\x05\x03\x01\x07\x02\x00\x00"), "System.Byte[,,]"},
        {BYTES("\x10\x0f\x01"), "System.Void*&"},
        {BYTES("\x1f\x05\x20\x09\x11\x0c"), "Shop.Cache`1+Entry"},
        {BYTES("\x15\x12\x08\x01\x15\x11\x09\x01\x1e\x01"),
         "Shop.Cache`1[System.Collections.Generic.List`1+Enumerator[M1]]"},
        {BYTES("\x13\x81\x00"), "T256"},
        {BYTES("\x1b\x00\x01\x02\x18"), "delegate[System.Boolean,System.IntPtr]*"},
    };
    buffer module = sample_metadata((sample_options){0});
    metadata *tables = metadata_open(buffer_span(&module));
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        buffer name = {0};
        cursor in = cursor_over(cases[i].bytes);
        signature_add_type_name(&name, tables, &in);
        expect_text(buffer_text(&name), cases[i].name);
        cr_expect(!in.failed && !in.left);
        in = cursor_over((span){cases[i].bytes.data, cases[i].bytes.size - 1});
        signature_skip_type(&in);
        cr_expect(in.failed, "%s, cut short", cases[i].name);
        buffer_free(&name);
    }
    metadata_free(tables);
    buffer_free(&module);
}

Test(signature, finds_the_parameters_of_a_generic_method) {
    cursor in = cursor_over(BYTES("\x30\x01\x02\x1d\x08\x0e\x02"));
    cr_expect_eq(signature_start_parameters(&in), 2);
    cr_expect_eq(signature_read_head(&in).element, SIG_STRING);
}

Test(signature, refuses_endless_nesting) {
    uint8_t bytes[1000];
    memset(bytes, SIG_VECTOR, sizeof bytes);
    bytes[sizeof bytes - 1] = SIG_I4;
    cursor in = cursor_over((span){bytes, sizeof bytes});
    signature_skip_type(&in);
    cr_expect(in.failed);
}

Test(signature, skips_just_what_it_would_name) {
    seeded random = {16};
    size_t whole = 0, faults = 0;
    for (int round = 0; round < 50000; round++) {
        uint8_t bytes[24];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)seeded_below(&random, seeded_below(&random, 8) ? 0x21 : 0x100);
        cursor named = cursor_over((span){bytes, sizeof bytes}), skipped = named;
        buffer name = {0};
        signature_add_type_name(&name, NULL, &named);
        signature_skip_type(&skipped);
        faults += named.left != skipped.left || named.failed != skipped.failed ||
                  name.size > SIGNATURE_MAX_NAME;
        whole += !named.failed;
        buffer_free(&name);
    }
    cr_expect_eq(faults, 0);
    cr_expect_gt(whole, 10000);
}
