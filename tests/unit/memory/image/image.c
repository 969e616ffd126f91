#include "memory/image/image.h"
#include "base/memory.h"
#include "support/seeded.h"

#include <criterion/criterion.h>

enum {
    SPACE_BYTES = 256,
    BASE = 0x1000,
};

/* Segments of one array, in pieces that may touch, and that are out of order in their file. */
static image *random_image(seeded *random, const uint8_t *truth, uint8_t *file, bool *is_present) {
    image_source source = {.segments = must_realloc(NULL, SPACE_BYTES, sizeof(image_segment))};
    for (size_t at = 0, size; at < SPACE_BYTES; at += size) {
        size = 1 + seeded_below(random, SPACE_BYTES - at < 24 ? SPACE_BYTES - at : 24);
        bool is_kept = seeded_below(random, 4);
        uint8_t *place = file + at + SPACE_BYTES * seeded_below(random, 2);
        memset(is_present + at, is_kept, size);
        memcpy(place, truth + at, size);
        if (is_kept)
            source.segments[source.segment_count++] = (image_segment){BASE + at, {place, size}};
    }
    for (size_t i = 1; i < source.segment_count; i++) {
        size_t other = seeded_below(random, i);
        image_segment moved = source.segments[i];
        source.segments[i] = source.segments[other];
        source.segments[other] = moved;
    }
    return image_new(source);
}

Test(image, a_read_succeeds_just_where_every_byte_is_present) {
    seeded random = {16};
    uint8_t truth[SPACE_BYTES];
    uint8_t file[2 * SPACE_BYTES];
    bool is_present[SPACE_BYTES];
    for (size_t i = 0; i < SPACE_BYTES; i++)
        truth[i] = (uint8_t)(i | 1);
    for (int round = 0; round < 100; round++) {
        image *space = random_image(&random, truth, file, is_present);
        for (int read = 0; read < 100; read++) {
            size_t size = 1 + seeded_below(&random, 40);
            size_t at = seeded_below(&random, SPACE_BYTES - size);
            bool is_whole = !memchr(is_present + at, false, size);
            const bool *next = memchr(is_present + at, true, SPACE_BYTES - at);
            uint8_t out[40];
            cr_assert_eq(image_read(space, BASE + at, out, size), is_whole);
            cr_assert_arr_eq(out, is_whole ? truth + at : (uint8_t[40]){0}, size);
            span view = image_view(space, BASE + at, size);
            cr_assert(is_whole ? view.size == size && !memcmp(view.data, truth + at, size)
                               : !view.size);
            cr_assert_eq(image_next_present(space, BASE + at),
                         next ? BASE + (size_t)(next - is_present) : UINT64_MAX);
        }
        image_free(space);
    }
}

static span read_mapping(void *context, image *space, const image_mapping *mapping) {
    (void)space;
    ++*(int *)context;
    return (span){(const uint8_t *)"ffffffff", mapping->end - mapping->start};
}

Test(image, a_file_stands_in_only_for_what_the_dump_lacks) {
    int asked = 0;
    image_source source = {
        .facts = {.mappings = must_alloc(sizeof(image_mapping)), .mapping_count = 1},
        .segments = must_alloc(sizeof(image_segment)),
        .segment_count = 1,
        .context = &asked,
        .read_mapping = read_mapping};
    source.facts.mappings[0] = (image_mapping){BASE, BASE + 8, 0, "/library"};
    source.segments[0] = (image_segment){BASE + 2, {(const uint8_t *)"dd", 2}};
    image *space = image_new(source);
    char out[9] = "";
    cr_expect(image_read(space, BASE, out, 8));
    cr_expect_str_eq(out, "ffddffff");
    cr_expect_not(image_read(space, BASE + 1, out, 8));
    cr_expect_eq(asked, 1);
    image_free(space);
}
