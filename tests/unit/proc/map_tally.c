#include "support/address_space.h"
#include "support/expect.h"
#include "support/seeded.h"

#define RANGE (256 * GIB)
#define BLOCK (40 * MIB + 4 * KIB)

static void expect_as_planted(address_space *space, gc_layout *layout) {
    memory_map map = space_map(space, layout ? layout : &(gc_layout){0});
    cr_assert(map.found_gc_heap);
    for (map_part part = 0; part < MAP_PART_COUNT; part++)
        cr_assert(map.bytes[part] == space->planted[part], "part %d is %.0f, not %.0f", (int)part,
                  map.bytes[part], space->planted[part]);
}

static void expect_fallback(address_space *space, gc_layout layout) {
    memory_map map = space_map(space, &layout);
    cr_expect(!map.found_gc_heap && isnan(map.bytes[MAP_GC_HEAP]));
    cr_expect(map.bytes[MAP_NATIVE] == space->planted[MAP_NATIVE] + space->planted[MAP_GC_HEAP]);
}

Test(map_tally, each_kind_of_mapping_has_its_part) {
    address_space space = space_new(space_gc_tables_size(RANGE));
    space_gc_tables(&space, RANGE, 900 * MIB);
    space_gc_range(&space, RANGE, 900 * MIB, 0);
    space_arena(&space, 5 * MIB);
    space_stack(&space, 8 * MIB, 20 * KIB);
    space_stack(&space, 12 * KIB, 4 * KIB);
    space_add(&space, MAP_STACKS, MIB, 8 * KIB, "rw-p", "ac nh gu", "");
    space_add(&space, MAP_NATIVE, 8 * MIB, MIB, "rw-p", "ac nh", "");
    space_add(&space, MAP_CODE, MIB, MIB, "rw-s", "sh", "/memfd:doublemapper (deleted)");
    space_add(&space, MAP_FILES, MIB, 64 * KIB, "rw-p", "ac", "/app/Shop.dll");
    space_add(&space, MAP_NATIVE, MIB, MIB, "rw-p", "ac", "[heap]");
    space_add(&space, MAP_STACKS, MIB, 48 * KIB, "rw-p", "gd", "[stack]");
    expect_as_planted(&space, NULL);
}

Test(map_tally, a_malloc_block_that_has_merged_with_the_first_region_stays_native) {
    address_space space = space_new(BLOCK);
    space_gc_range(&space, RANGE, 60 * MIB, BLOCK);
    expect_as_planted(&space, NULL);
}

Test(map_tally, a_malloc_block_below_the_padding_of_the_range_stays_native) {
    const uint64_t sizes[] = {BLOCK, 40 * MIB - 8 * KIB}; /* the second starts aligned */
    for (size_t i = 0; i < 2; i++) {
        address_space space = space_new(sizes[i] + 8 * KIB);
        space_used(&space, MAP_NATIVE, sizes[i]);
        space_runtime_reserve(&space, 8 * KIB);
        space_gc_range(&space, 480 * MIB, 60 * MIB, 0);
        expect_as_planted(&space, NULL);
    }
}

Test(map_tally, a_longer_reservation_is_not_taken_for_the_range) {
    address_space space = space_new(0);
    space_used(&space, MAP_NATIVE, 8 * MIB);
    space_app_reserve(&space, 4 * RANGE);
    space_gc_range(&space, GIB, 60 * MIB, 0);
    space_app_reserve(&space, 4 * RANGE);
    space_used(&space, MAP_NATIVE, 8 * MIB);
    space.at += MIB;
    space_used(&space, MAP_NATIVE, 8 * MIB);
    space_runtime_reserve(&space, 4 * RANGE);
    expect_as_planted(&space, NULL);
}

Test(map_tally, a_malloc_block_as_long_as_a_side_table_stays_native) {
    address_space space = space_new(0);
    space_gc_range(&space, RANGE, 60 * MIB, 0);
    space.at += 4 * KIB;
    space_runtime_reserve(&space, 4 * MIB);
    space_used(&space, MAP_NATIVE, 124 * MIB);
    space_runtime_reserve(&space, 4 * MIB);
    expect_as_planted(&space, NULL);
}

Test(map_tally, the_range_is_kept_when_it_no_longer_shows_and_dropped_when_it_is_gone) {
    gc_layout layout = {0};
    address_space space = space_new(0);
    space_gc_range(&space, GIB, 60 * MIB, 0);
    expect_as_planted(&space, &layout);

    space = space_new(BLOCK);
    space_used(&space, MAP_GC_HEAP, BLOCK + GIB + BLOCK);
    space.planted[MAP_GC_HEAP] = GIB;
    space.planted[MAP_NATIVE] = 2 * BLOCK;
    expect_as_planted(&space, &layout);

    space = space_new(8 * GIB);
    space_gc_range(&space, GIB, 20 * MIB, 0);
    expect_as_planted(&space, &layout);
}

Test(map_tally, a_range_that_comes_after_the_first_map_is_found_then) {
    gc_layout layout = {0};
    address_space space = space_new(0);
    space_runtime_reserve(&space, RANGE);
    cr_expect_not(space_map(&space, &layout).found_gc_heap);
    space = space_new(0);
    space_gc_range(&space, RANGE, MIB, 0);
    expect_as_planted(&space, &layout);
}

Test(map_tally, segments_are_not_taken_for_a_range) {
    address_space space = space_new(0);
    for (int segment = 0; segment < 3; segment++) {
        space_used(&space, MAP_GC_HEAP, 60 * MIB);
        space_runtime_reserve(&space, 196 * MIB);
    }
    expect_fallback(&space, (gc_layout){0});

    space = space_new(0);
    space_gc_range(&space, GIB, MIB, 0);
    expect_fallback(&space, (gc_layout){.has_segments = true});

    space = space_new(0);
    space_gc_range(&space, GIB, MIB, 0);
    space_add(&space, MAP_FILES, MIB, MIB, "r-xp", "", "/dotnet/libclrgc.so");
    expect_fallback(&space, (gc_layout){0});
}

Test(map_tally, anonymous_code_and_loader_heaps_are_code) {
    address_space space = space_new(0);
    space_gc_range(&space, RANGE, MIB, 0);
    space_add(&space, MAP_CODE, 16 * KIB, 16 * KIB, "rwxp", "ac", "");
    space_used(&space, MAP_CODE, 16 * KIB);
    space_runtime_reserve(&space, 32 * KIB);
    space_used(&space, MAP_CODE, 448 * KIB);
    space_runtime_reserve(&space, GIB);
    space_used(&space, MAP_NATIVE, MIB);
    expect_as_planted(&space, NULL);
}

Test(map_tally, an_unmarked_stack_is_known_by_its_guard_and_size) {
    address_space space = space_new(0);
    space.old_kernel = true;
    space_gc_range(&space, RANGE, MIB, 0);
    space_stack(&space, 8 * MIB, 20 * KIB);
    space_stack(&space, 1536 * KIB, 20 * KIB);
    space_app_reserve(&space, 4 * KIB);
    space_add(&space, MAP_NATIVE, 8 * MIB + BLOCK, BLOCK, "rw-p", "ac", "");
    space_app_reserve(&space, 4 * KIB);
    space_used(&space, MAP_NATIVE, 4 * KIB);
    expect_as_planted(&space, NULL);
}

static void add_neighbours(seeded *random, address_space *space) {
    for (size_t left = seeded_below(random, 8); left; left--) {
        uint64_t size = (1 + seeded_below(random, 800)) * 256 * KIB;
        switch (seeded_below(random, 6)) {
        case 0:
            space_arena(space, size % (32 * MIB) + 4 * KIB);
            break;
        case 1:
            space_stack(space, 8 * MIB, 16 * KIB);
            break;
        case 2:
            space_app_reserve(space, size * 4096);
            break;
        case 3:
            space_add(space, MAP_FILES, size, 4 * KIB, "r--s", "", "/app/data");
            break;
        case 4:
            space->at += size;
            break;
        default:
            space_used(space, MAP_NATIVE, size + 4 * KIB);
        }
    }
}

Test(map_tally, neighbours_of_any_kind_do_not_shift_the_heap) {
    const uint64_t lengths[] = {1280 * MIB, 48 * GIB, RANGE};
    seeded random = {5};
    for (int round = 0; round < 2000; round++) {
        uint64_t length = lengths[seeded_below(&random, 3)];
        uint64_t heap = (1 + seeded_below(&random, 60000)) * 4 * KIB;
        bool has_tables_below = seeded_below(&random, 2);
        address_space space = space_new(0);
        space.old_kernel = seeded_below(&random, 2);
        add_neighbours(&random, &space);
        if (has_tables_below)
            space_gc_tables(&space, length, heap);
        uint64_t skipped = 4 * MIB - space.at % (4 * MIB);
        bool is_merged = !has_tables_below && seeded_below(&random, 2) && space.at % MIB;
        if (!is_merged)
            space_runtime_reserve(&space, skipped);
        space_gc_range(&space, length, heap, is_merged ? skipped : 0);
        add_neighbours(&random, &space);
        if (!has_tables_below)
            space_gc_tables(&space, length, heap);
        memory_map map = space_map(&space, &(gc_layout){0});
        double total = 0;
        for (map_part part = 0; part < MAP_PART_COUNT; part++)
            total += map.bytes[part] - space.planted[part];
        cr_assert(map.found_gc_heap && total == 0, "round %d", round);
        /* The first side table may fall on either side. */
        double error = map.bytes[MAP_GC_HEAP] - space.planted[MAP_GC_HEAP];
        cr_assert(fabs(error) <= 128 * 1024, "round %d is off by %.0f", round, error);
    }
}
