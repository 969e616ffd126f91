/* Made-up arenas in each layout, whole and damaged. Live tests compare real ones with mallinfo2. */
#include "memory/native/glibc_malloc.h"

#include "base/memory.h"
#include "memory/native/dump_owners.h"
#include "support/expect.h"
#include "support/seeded.h"

#define DATA UINT64_C(0x7f0000100000)
#define MAIN_HEAP UINT64_C(0x550000000000)
#define HEAP UINT64_C(0x7e0004000000)
#define NEWER_HEAP UINT64_C(0x7e0000000000)
#define ANONYMOUS UINT64_C(0x7d0000000000)

enum {
    PART = 256 << 10,
    STEPS = 5000,
    /* Of each arena: three chunks in one bin and one in another, and a top chunk. */
    BINNED = 3 * 0x2000 + 0x100,
    TOP = 0x10000,
    FAST = 2 * 48,
};

static const uint64_t starts[] = {DATA, MAIN_HEAP, HEAP, NEWER_HEAP, ANONYMOUS};

typedef struct {
    uint64_t top_at;
    bool counts_threads, mixes_links;
} release;

static const release releases[] = {
    {88, false, false}, {88, true, false}, {96, true, false}, {96, true, true}, {8, true, true}};

typedef struct {
    uint64_t words[ARRAY_LEN(starts)][PART / 8 + 1];
    uint64_t *written[2000];
    size_t written_count;
} made_up;

static void put(made_up *made, uint64_t address, uint64_t value) {
    for (size_t i = 0; i < ARRAY_LEN(starts); i++)
        if (address - starts[i] < PART)
            *(made->written[made->written_count++] = &made->words[i][(address - starts[i]) / 8]) =
                value;
}

static void put_bin(made_up *made, uint64_t bin, uint64_t first, uint64_t size, int count) {
    uint64_t before = bin;
    for (uint64_t at = first; count--; before = at, at += 2 * size) {
        put(made, at + 8, size | 1);
        put(made, before + 16, at);
        put(made, at + 24, before);
    }
    put(made, before + 16, bin);
    put(made, bin + 24, before);
}

static void put_arena(made_up *made, release of, uint64_t arena, uint64_t next, uint64_t heap,
                      uint64_t top_heap) {
    uint64_t top = arena + of.top_at, fast = heap + 0x1000;
    put(made, top, top_heap + PART - TOP);
    put(made, top_heap + PART - TOP + 8, TOP | 1);
    for (uint64_t bin = 0; bin < 127; bin++)
        put_bin(made, top + bin * 16, 0, 0, 0);
    put_bin(made, top, heap + 0x2000, 0x100, 1);
    put_bin(made, top + 100 * 16, heap + 0x4000, 0x2000, 3);
    put(made, top + 2064, next);
    put(made, top + 2080, of.counts_threads ? 1 : PART);
    put(made, top + 2088, of.counts_threads ? PART : 2 * PART);
    if (of.top_at == 8)
        return;
    put(made, top - 72, fast);
    for (uint64_t at = fast; at <= fast + 96; at += 96) {
        put(made, at + 8, 48 | 1);
        put(made, at + 16, (at == fast ? at + 96 : 0) ^ (of.mixes_links ? (at + 16) >> 12 : 0));
    }
}

static made_up *make(release of) {
    made_up *made = must_alloc(sizeof *made);
    uint64_t main_arena = DATA + PART - 0x1400, arena = HEAP + 48;
    put_arena(made, of, main_arena, arena, MAIN_HEAP, MAIN_HEAP);
    put_arena(made, of, arena, main_arena, HEAP, NEWER_HEAP);
    put(made, HEAP, arena);
    put(made, HEAP + 16, PART);
    put(made, NEWER_HEAP, arena);
    put(made, NEWER_HEAP + 8, HEAP);
    put(made, NEWER_HEAP + 16, PART);
    put(made, ANONYMOUS, 1);
    put(made, ANONYMOUS + 0x3008, 0x21000 | 2);
    return made;
}

static image *open_image(made_up *made, const char *library) {
    image_source source = {.segments = must_alloc(ARRAY_LEN(starts) * sizeof(image_segment)),
                           .segment_count = ARRAY_LEN(starts),
                           .facts.mappings = must_alloc(sizeof(image_mapping)),
                           .facts.mapping_count = 1};
    source.facts.mappings[0] = (image_mapping){DATA, DATA + PART, 0, library};
    for (size_t i = 0; i < ARRAY_LEN(starts); i++)
        source.segments[i] = (image_segment){starts[i], {(uint8_t *)made->words[i], PART}};
    return image_new(source);
}

/* The newer heap was never touched. */
static uint64_t held(void *context, uint64_t start, uint64_t end) {
    (void)context;
    return start - NEWER_HEAP < PART ? 0 : end - start;
}

static malloc_arenas read_with(made_up *made, const char *library, uint64_t steps) {
    image *space = open_image(made, library);
    malloc_arenas found = malloc_read_arenas(&(malloc_reader){space, {held, NULL}, steps, NULL});
    image_free(space);
    free(found.heaps.items);
    return found;
}

Test(glibc_malloc, reads_the_arenas_of_each_layout) {
    for (size_t i = 0; i < ARRAY_LEN(releases); i++) {
        made_up *made = make(releases[i]);
        malloc_arenas found = read_with(made, i ? "/lib/libc.so.6" : "/lib/libc-2.17.so", STEPS);
        cr_expect(found.outcome == MALLOC_READ && found.arena_count == 2, "release %zu", i);
        expect_near(found.size, 3 * PART);
        expect_near(found.held, 2 * PART);
        expect_near(found.free, 2 * (BINNED + TOP + (releases[i].top_at == 8 ? 0 : FAST)));
        expect_near(found.kept, found.free - TOP);
        free(made);
    }
}

Test(glibc_malloc, says_why_it_has_no_whole_figures) {
    made_up *made = make(releases[3]);
    malloc_arenas found = read_with(made, "/lib/ld-musl-x86_64.so.1", STEPS);
    cr_expect(found.outcome == MALLOC_NO_GLIBC && !found.arena_count);
    expect_text(found.other_allocator, "musl");
    uint64_t steps = 0;
    while (read_with(made, "/libc.so.6", steps).outcome != MALLOC_READ)
        cr_assert(++steps < STEPS);
    cr_expect_eq(read_with(made, "/libc.so.6", steps - 1).outcome, MALLOC_OVER_LIMIT);
    put(made, HEAP + 48, 1);
    cr_expect_eq(read_with(made, "/libc.so.6", STEPS).outcome, MALLOC_CHANGING);
    put(made, HEAP + 0xc000 + 16, HEAP + 0x8000);
    cr_expect_eq(read_with(made, "/libc.so.6", STEPS).outcome, MALLOC_BROKEN);
    put(made, HEAP, 0);
    cr_expect_eq(read_with(made, "/libc.so.6", STEPS).outcome, MALLOC_NOT_FOUND);
    free(made);
}

static native_summary share_out(made_up *made) {
    image *space = open_image(made, "/libc.so.6");
    native_summary summary = native_from_dump(space, NULL);
    image_free(space);
    return summary;
}

Test(glibc_malloc, finds_a_mapped_block_that_has_merged_with_its_neighbours) {
    made_up *made = make(releases[3]);
    native_summary summary = share_out(made);
    expect_near(summary.mapped_count, 1);
    expect_near(summary.bytes[OWNER_MALLOC_MAPPED], 0x21000);
    expect_near(summary.bytes[OWNER_REST], 0x1000);
    native_summary_free(&summary);
    free(made);
}

Test(glibc_malloc, damage_gives_possible_figures_and_mostly_a_mark) {
    seeded random = {18};
    int marked = 0;
    for (int round = 0; round < 600; round++) {
        made_up *made = make(releases[round % ARRAY_LEN(releases)]);
        for (size_t count = 1 + seeded_below(&random, 30); count--;) {
            uint64_t *word = made->written[seeded_below(&random, made->written_count)];
            uint64_t choices[] = {0, ~(uint64_t)seeded_below(&random, 5000), seeded_next(&random),
                                  *word ^ UINT64_C(1) << seeded_below(&random, 64),
                                  *made->written[seeded_below(&random, made->written_count)]};
            *word = choices[seeded_below(&random, ARRAY_LEN(choices))];
        }
        malloc_arenas found = read_with(made, "/libc.so.6", STEPS);
        cr_assert(found.free <= found.size && found.kept <= found.free, "round %d", round);
        native_summary summary = share_out(made);
        cr_assert(native_total(&summary) <= ARRAY_LEN(starts) * PART, "round %d", round);
        marked += found.outcome != MALLOC_READ;
        native_summary_free(&summary);
        free(made);
    }
    cr_expect_gt(marked, 300);
}
