#include "ipc/wire/block.h"

#include "support/expect.h"
#include "support/seeded.h"

enum {
    RECORDS = 200
};

static void add_varint(buffer *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_add_char(out, (char)(value | 0x80));
    buffer_add_char(out, (char)value);
}

static uint64_t any_length(seeded *random) {
    return seeded_next(random) >> seeded_below(random, 64);
}

/* Each has a thread, a step in time and a payload. `ends` gets where each one ends. */
static void write_block(buffer *out, block_record written[RECORDS], size_t ends[RECORDS]) {
    seeded random = {25};
    uint64_t ticks = 0;
    buffer_add_u16(out, 4);
    buffer_add_u16(out, 1);
    for (size_t i = 0; i < RECORDS; i++) {
        uint64_t step = any_length(&random);
        size_t activity_ids = seeded_below(&random, 3);
        written[i] = (block_record){.thread = any_length(&random),
                                    .ticks = ticks += step,
                                    .payload.size = seeded_below(&random, 4) ? 0 : 200};
        buffer_add_char(out, (char)(0x84 | (activity_ids == 2 ? 0x30 : activity_ids << 5)));
        add_varint(out, written[i].thread);
        add_varint(out, step);
        buffer_add_repeated(out, 'i', 16 * activity_ids);
        add_varint(out, written[i].payload.size);
        buffer_add_repeated(out, 'p', written[i].payload.size);
        ends[i] = out->size;
    }
}

Test(block, cut_anywhere_it_gives_just_the_records_that_are_whole) {
    buffer bytes = {0};
    static block_record written[RECORDS];
    static block_record found[RECORDS + 1];
    size_t ends[RECORDS];
    write_block(&bytes, written, ends);
    size_t whole = 0;
    for (size_t size = ends[0]; size <= bytes.size; size++) {
        whole += size == ends[whole];
        block_reader block;
        bool is_right = block_open(&block, (span){(const uint8_t *)bytes.data, size});
        size_t count = 0;
        while (block.in.left)
            count += block_read(&block, found + count, 7);
        is_right &= count == whole && block.in.failed == (size != ends[whole - 1]);
        for (size_t i = 0; is_right && i < count; i++)
            is_right =
                found[i].thread == written[i].thread && found[i].ticks == written[i].ticks &&
                found[i].payload.size == written[i].payload.size &&
                (const char *)found[i].payload.data + found[i].payload.size == bytes.data + ends[i];
        if (!is_right)
            cr_assert_fail("cut at %zu", size);
    }
    buffer_free(&bytes);
}
