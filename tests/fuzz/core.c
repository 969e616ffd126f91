/* Bytes as an ELF core, as a module's metadata, and as a method's GCInfo. */
#include "memory/image/core.h"
#include "checks.h"
#include "memory/clr/gc_info.h"
#include "memory/clr/runtime.h"
#include "memory/metadata/il.h"
#include "memory/metadata/signature.h"
#include "targets.h"

#include <stdlib.h>

static void read_as_core(span input) {
    error failure = {0};
    image *space = core_parse(input, &failure);
    if (!space) {
        require_error(&failure, ERROR_BAD_INPUT);
        return;
    }
    for (uint64_t at = image_next_present(space, 0); at != UINT64_MAX;) {
        span bytes = image_at(space, at);
        require(bytes.size && bytes.data >= input.data &&
                bytes.size <= input.size - (size_t)(bytes.data - input.data));
        at = image_next_present(space, at + bytes.size);
    }
    clr_runtime *clr = clr_open(space, &failure);
    require(clr || failure.code == ERROR_BAD_INPUT || failure.code == ERROR_UNSUPPORTED);
    clr_close(clr);
    image_free(space);
}

static void read_members(const metadata *tables, buffer *name) {
    for (uint32_t row = 1; row <= metadata_row_count(tables, TABLE_FIELD); row++) {
        cursor type =
            signature_of_field(metadata_field(tables, metadata_field_row(tables, row)).signature);
        buffer_truncate(name, 0);
        signature_add_type_name(name, tables, &type);
        metadata_constant(tables, row);
    }
    for (uint32_t row = 1; row <= metadata_row_count(tables, TABLE_METHOD); row++) {
        cursor in =
            cursor_over(metadata_method(tables, metadata_method_row(tables, row)).signature);
        for (uint32_t left = signature_start_parameters(&in); left && !in.failed; left--)
            signature_skip_type(&in);
    }
    for (uint32_t row = 1; row <= metadata_row_count(tables, TABLE_TYPE_SPEC); row++) {
        buffer_truncate(name, 0);
        signature_add_token_name(name, tables,
                                 signature_plain_type(tables, TOKEN(TABLE_TYPE_SPEC, row)));
    }
}

static void read_as_metadata(span input) {
    metadata *tables = metadata_open(input);
    buffer name = {0};
    require(strlen(metadata_assembly_name(tables)) <= METADATA_MAX_NAME);
    for (uint32_t row = 1; row <= metadata_type_count(tables); row++) {
        type_definition type = metadata_type(tables, row);
        require(type.first_field <= type.end_field && type.first_method <= type.end_method);
        buffer_truncate(&name, 0);
        metadata_add_type_name(&name, tables, row);
        metadata_has_attribute(tables, row, "FlagsAttribute");
    }
    for (uint32_t row = 1; row <= metadata_row_count(tables, TABLE_TYPE_REF); row++) {
        buffer_truncate(&name, 0);
        metadata_add_reference_name(&name, tables, row);
        metadata_reference_assembly(tables, row);
    }
    read_members(tables, &name);
    buffer_free(&name);
    metadata_free(tables);
}

static void read_as_code(span input) {
    il_use use;
    il_read_header(input, &(il_code){0});
    for (cursor code = cursor_over(input); il_next_use(&code, &use);)
        require(use.access);
    gc_slot_list live = {.budget = 1 << 20};
    gc_point point = {8 + fuzz_choice(input, 0) % 4, fuzz_choice(input, 1),
                      fuzz_choice(input, 2) & 1};
    require(gc_info_find_live(input, point, &live) ? live.count <= GC_INFO_MAX_SLOTS : !live.count);
    free(live.items);
}

void fuzz_core(span input) {
    read_as_core(input);
    read_as_metadata(input);
    read_as_code(input);
}
