#include "proc/maps.h"
#include "base/memory.h"
#include "support/seeded.h"

#include <criterion/criterion.h>

static const char SAMPLE[] = "1000-3000 r-xp 00002000 fe:00 77      /app/My Shop.dll (deleted)\n"
                             "3000-4000 rw-s 00000000 00:01 5 /memfd:doublemapper\n"
                             "3800-5000 rw-p 00000000 00:00 0 \n"
                             "5000-6000 ---p 00000000 00:00 0\n";

Test(maps, gives_each_field_and_drops_what_overlaps) {
    maps_list list;
    maps_parse(must_strdup(SAMPLE), &list);
    cr_assert_eq(list.count, 3);
    const maps_entry *first = list.items;
    cr_expect(first->start == 0x1000 && first->end == 0x3000 && first->offset == 0x2000);
    cr_expect(first->inode == 77 && first->is_readable && first->is_executable &&
              !first->is_shared);
    cr_expect_str_eq(first->name, "/app/My Shop.dll (deleted)");
    cr_expect(list.items[1].is_shared && list.items[1].is_writable);
    cr_expect(!list.items[2].is_readable && !list.items[2].name[0]);
    maps_free(&list);
}

Test(maps, any_text_gives_mappings_in_order) {
    seeded random = {5};
    for (int round = 0; round < 2000; round++) {
        buffer text = {0};
        maps_list list;
        buffer_add_text(&text, SAMPLE);
        seeded_damage(&random, &text);
        maps_parse(buffer_release(&text), &list);
        for (size_t i = 0; i < list.count; i++)
            cr_assert(list.items[i].start < list.items[i].end &&
                      (!i || list.items[i].start >= list.items[i - 1].end));
        maps_free(&list);
    }
}
