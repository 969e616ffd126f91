#include "proc/smaps.h"

#include "support/expect.h"
#include "support/seeded.h"

typedef struct {
    mapping items[16];
    size_t count;
    uint64_t reached, bytes;
} collected;

static void collect(void *context, const mapping *area) {
    collected *all = context;
    cr_assert(area->start >= all->reached && area->end > area->start);
    cr_assert(area->bytes <= mapping_size(area));
    all->reached = area->end;
    all->bytes += area->bytes;
    all->items[all->count++ % 16] = *area;
}

static collected parse(const char *text, size_t size, size_t piece) {
    collected all = {0};
    smaps_parser parser = {.on_mapping = collect, .context = &all};
    for (size_t at = 0; at < size; at += piece)
        smaps_feed(&parser, text + at, size - at < piece ? size - at : piece);
    smaps_finish(&parser);
    return all;
}

static const char sample[] = "10000-20000 rw-p 00000000 00:00 0 \n"
                             "Size:                 64 kB\n"
                             "Rss:                  12 kB\n"
                             "Pss:                   7 kB\n"
                             "Anonymous:            12 kB\n"
                             "Swap:                  8 kB\n"
                             "SwapPss:               8 kB\n"
                             "VmFlags: rd wr mr mw me ac nh \n"
                             "20000-30000 ---p 00000000 00:00 0 \n"
                             "Rss:                   0 kB\n"
                             "VmFlags: mr mw me dd \n"
                             "30000-40000 r-xs 00001000 00:01 9     /memfd:doublemapper (deleted)\n"
                             "Rss:                   4 kB\n";

Test(smaps, counts_what_is_resident_or_swapped_wherever_the_reads_end) {
    for (size_t piece = 1; piece < sizeof sample; piece++) {
        collected all = parse(sample, strlen(sample), piece);
        const mapping *got = all.items;
        cr_assert(all.count == 3);
        cr_assert(got[0].start == 0x10000 && got[0].end == 0x20000 && got[0].bytes == 20480);
        cr_assert(got[0].accessible && got[0].no_huge_pages && !got[0].undumped);
        cr_assert(mapping_is_runtime_reserve(&got[1]));
        cr_assert(got[2].backing == BACKING_DOUBLE_MAPPER && got[2].executable);
        cr_assert(got[2].bytes == 4096);
    }
}

static mapping_backing backing_named(const char *name) {
    buffer text = {0};
    buffer_printf(&text, "1000-9000 rw-p 00000000 08:01 77    %s\nRss: 4 kB\n", name);
    collected all = parse(text.data, text.size, 1000);
    buffer_free(&text);
    cr_assert(all.count == 1 && all.bytes == 4096 && !all.items[0].undumped);
    return all.items[0].backing;
}

Test(smaps, a_file_stays_a_file_whatever_its_name) {
    cr_expect(backing_named("[stack]") == BACKING_MAIN_STACK);
    cr_expect(backing_named("[heap]") == BACKING_OTHER);
    cr_expect(backing_named("[anon:my pool]") == BACKING_OTHER);
    cr_expect(backing_named("/dev/zero (deleted)") == BACKING_OTHER);
    cr_expect(backing_named("/tmp/a [stack]") == BACKING_FILE);
    cr_expect(backing_named("/tmp/memfd:doublemapper") == BACKING_FILE);
    cr_expect(backing_named("/x\\012Rss: 9 kB\\012VmFlags: dd") == BACKING_FILE);
    buffer name = {0};
    while (name.size < 100000)
        buffer_printf(&name, "/Rss: 8 kB");
    cr_expect(backing_named(name.data) == BACKING_FILE);
    buffer_free(&name);
}

Test(smaps, a_mapping_that_is_listed_again_after_a_merge_is_counted_once) {
    const char text[] = "1000-5000 rw-p 0 00:00 0\nRss: 16 kB\n"
                        "1000-7000 rw-p 0 00:00 0\nRss: 24 kB\n";
    cr_expect(parse(text, strlen(text), 64).bytes == 24576);
}

Test(smaps, damaged_text_gives_ordered_mappings_or_none) {
    seeded random = {11};
    for (int round = 0; round < 3000; round++) {
        buffer text = {0};
        buffer_printf(&text, "%s", sample);
        seeded_damage(&random, &text);
        collected whole = parse(text.data, text.size, text.size + 1);
        collected pieces = parse(text.data, text.size, 1 + seeded_below(&random, 40));
        cr_assert(whole.count == pieces.count && whole.bytes == pieces.bytes);
        buffer_free(&text);
    }
}
