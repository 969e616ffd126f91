#include "support/address_space.h"

#include <criterion/criterion.h>
#include <inttypes.h>

address_space space_new(uint64_t below) {
    return (address_space){.at = UINT64_C(0x7e0000000000) - below};
}

void space_add(address_space *space, map_part part, uint64_t size, uint64_t resident,
               const char *access, const char *flags, const char *name) {
    buffer_printf(&space->text,
                  "%" PRIx64 "-%" PRIx64 " %s 00000000 00:00 0    %s\nRss: %" PRIu64
                  " kB\nSwap: 0 kB\nVmFlags: mr mw me %s \n",
                  space->at, space->at + size, access, name, resident / KIB, flags);
    space->at += size;
    space->planted[part] += (double)resident;
}

void space_used(address_space *space, map_part part, uint64_t size) {
    space_add(space, part, size, size, "rw-p", "ac", "");
}

void space_runtime_reserve(address_space *space, uint64_t size) {
    space_add(space, MAP_NATIVE, size, 0, "---p", "dd", "");
}

void space_app_reserve(address_space *space, uint64_t size) {
    space_add(space, MAP_NATIVE, size, 0, "---p", "", "");
}

void space_arena(address_space *space, uint64_t used) {
    space_add(space, MAP_NATIVE, used, used, "rw-p", "nr", "");
    space_add(space, MAP_NATIVE, 64 * MIB - used, 0, "---p", "nr", "");
}

void space_stack(address_space *space, uint64_t size, uint64_t resident) {
    space_add(space, MAP_STACKS, 4 * KIB, 0, "---p", space->old_kernel ? "" : "nh", "");
    space_add(space, MAP_STACKS, size, resident, "rw-p", space->old_kernel ? "ac" : "ac nh", "");
}

void space_gc_range(address_space *space, uint64_t length, uint64_t heap, uint64_t malloc_below) {
    uint64_t end = space->at + malloc_below + length;
    space_used(space, MAP_GC_HEAP, malloc_below + 68 * KIB);
    space->planted[MAP_GC_HEAP] -= (double)malloc_below;
    space->planted[MAP_NATIVE] += (double)malloc_below;
    space_runtime_reserve(space, 32 * MIB - 68 * KIB);
    space_used(space, MAP_GC_HEAP, 132 * KIB);
    space_runtime_reserve(space, 4 * MIB - 132 * KIB);
    space_used(space, MAP_GC_HEAP, heap);
    space_runtime_reserve(space, end - space->at);
}

static const uint64_t bytes_per_table_byte[] = {2048, 2048, 4096, 128};

uint64_t space_gc_tables_size(uint64_t length) {
    uint64_t size = 0;
    for (size_t i = 0; i < 4; i++)
        size += length / bytes_per_table_byte[i] + 4 * KIB;
    return size;
}

void space_gc_tables(address_space *space, uint64_t length, uint64_t heap) {
    for (size_t i = 0; i < 4; i++) {
        uint64_t used = (heap / bytes_per_table_byte[i] / (4 * KIB) + 1) * 4 * KIB;
        space_used(space, i ? MAP_GC_HEAP : MAP_NATIVE, used);
        space_runtime_reserve(space, length / bytes_per_table_byte[i] + 4 * KIB - used);
    }
}

memory_map space_map(address_space *space, gc_layout *layout) {
    memory_map map = {0};
    bool is_done = false;
    for (int pass = 0; pass < 2 && !is_done; pass++) {
        map_tally tally = {.layout = layout};
        smaps_parser parser = {.on_mapping = map_tally_add, .context = &tally};
        smaps_feed(&parser, space->text.data, space->text.size);
        smaps_finish(&parser);
        is_done = map_tally_finish(&tally, &map);
    }
    cr_assert(is_done);
    buffer_free(&space->text);
    return map;
}
