#include "capture/buffer_room.h"

#include "base/memory.h"

#include <criterion/criterion.h>
#include <math.h>

static buffer_room under_limit(double left) {
    return (buffer_room){.heap = 400e6,
                         .target_headroom = left,
                         .target_limit = 1e9,
                         .own_headroom = INFINITY,
                         .free_memory = 64e9,
                         .keeps_graph = true};
}

static double fitted(buffer_room room) {
    double bytes = snapshot_worst_bytes(room.heap);
    error err;
    if (buffer_room_fit_snapshot(&room, &bytes, &err))
        return bytes;
    cr_assert(err.code == ERROR_NO_ROOM && strstr(err.cause, "400 MB") && err.remedy[0]);
    return 0;
}

Test(buffer_room, is_whole_then_capped_then_refused_as_the_limit_nears) {
    cr_assert(fitted(under_limit(INFINITY)) >= 800e6);
    cr_assert(fitted(under_limit(500e6)) == 450e6);
    cr_assert(fitted(under_limit(250e6)) == 0);
}

Test(buffer_room, is_ample_only_where_it_is_known_to_hold_several_walks) {
    const struct {
        double heap, own_headroom, free_memory;
        bool is_ample;
    } cases[] = {
        {400e6, INFINITY, 64e9, true}, {400e6, 5e9, 5e9, true},       {400e6, 3e9, 64e9, false},
        {400e6, INFINITY, 3e9, false}, {400e6, INFINITY, NAN, false}, {0, INFINITY, 64e9, false},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        buffer_room room = {.heap = cases[i].heap,
                            .own_headroom = cases[i].own_headroom,
                            .free_memory = cases[i].free_memory};
        cr_expect_eq(buffer_room_is_ample(&room, 1e9), cases[i].is_ample, "case %zu", i);
    }
}

Test(buffer_room, counts_a_shared_limit_a_file_in_memory_and_the_machine) {
    buffer_room shared = under_limit(500e6);
    shared.shares_limit = true;
    cr_assert(fitted(shared) == 0);
    shared.keeps_graph = false;
    cr_assert(fitted(shared) == 450e6);
    shared.file_is_in_memory = true;
    cr_assert(fitted(shared) == 0);
    buffer_room full = under_limit(INFINITY);
    full.free_memory = 500e6;
    cr_assert(fitted(full) == 0);
}

Test(buffer_room, counting_a_dump_needs_room_for_its_pages_only_under_a_shared_limit) {
    buffer_room room = {.own_headroom = 300e6, .own_limit = 1e9, .free_memory = 64e9};
    error err;
    cr_expect(buffer_room_fit_count(&room, 600e6, &err));
    cr_expect(!buffer_room_fit_count(&room, 6e9, &err));
    room.shares_limit = true;
    cr_expect(buffer_room_fit_count(&room, 150e6, &err));
    cr_expect(!buffer_room_fit_count(&room, 600e6, &err) && strstr(err.cause, "that we share"));
}

Test(buffer_room, a_copy_and_a_graph_that_have_no_disk_count_as_memory) {
    buffer_room room = {.own_headroom = 800e6, .own_limit = 2e9, .free_memory = 64e9};
    error err;
    room.file_is_in_memory = true;
    cr_expect(buffer_room_fit_count(&room, 600e6, &err));
    cr_expect(!buffer_room_fit_count(&room, 700e6, &err));
    room.keeps_graph = true;
    cr_expect(!buffer_room_fit_count(&room, 600e6, &err));
}

Test(buffer_room, a_guarded_reading_needs_little_room_but_a_disk) {
    buffer_room room = {
        .own_headroom = 20e6, .own_limit = 400e6, .free_memory = 64e9, .shares_limit = true};
    error err;
    cr_expect(buffer_room_fit_reading(&room, 450e6, true, &err));
    cr_expect(!buffer_room_fit_reading(&room, 450e6, false, &err) && strstr(err.remedy, "TMPDIR"));
    cr_expect(!buffer_room_fit_reading(&room, 4e9, true, &err), "its page tables do not fit");
    cr_expect(strstr(err.cause, "that we share") && strstr(err.remedy, "outside the target's"));
    room.file_is_in_memory = true;
    cr_expect(!buffer_room_fit_reading(&room, 450e6, true, &err) && strstr(err.remedy, "TMPDIR"));
    room.own_headroom = 2e9;
    cr_expect(buffer_room_fit_reading(&room, 450e6, false, &err));
}
