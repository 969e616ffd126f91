#include "analysis/profile/profile_builder.h"

#include "base/memory.h"
#include "support/expect.h"

Test(profile_builder, a_frame_keeps_its_module_address_and_line_and_differs_by_each) {
    profile *result = must_alloc(sizeof *result);
    profile_builder *builder = profile_builder_new(result);
    const uint32_t frames[] = {profile_builder_frame(builder, "inflate", "libz.so.1", 0x7f00, 12),
                               profile_builder_frame(builder, "inflate", "libz.so.2", 0x7f00, 12),
                               profile_builder_frame(builder, "inflate", "libz.so.1", 0x7f08, 12),
                               profile_builder_frame(builder, "inflate", "libz.so.1", 0x7f00, 13),
                               profile_builder_frame(builder, "inflate", NULL, 0, 0)};
    cr_expect_eq(profile_builder_frame(builder, "inflate", "libz.so.1", 0x7f00, 12), frames[0]);
    uint32_t label = profile_builder_label(builder, "inflate");
    uint32_t node = profile_builder_add_stack(builder, frames, ARRAY_LEN(frames), label, 3);
    profile_builder_finish(builder);
    cr_assert_eq(result->frame_count, 7);
    cr_expect(result->nodes[node].frame == label && result->nodes[node].depth == 6);
    const profile_frame *top = &result->frames[result->nodes[result->nodes[node].parent].frame];
    expect_text(top->module, "libz.so.1");
    cr_expect(top->address == 0x7f00 && top->line == 12 && top->self == 3 && !top->is_label);
    cr_expect_null(result->frames[frames[4]].module);
    profile_free(result);
}

static void add_thread(profile_builder *builder, uint64_t id, const uint32_t nodes[4]) {
    thread_timeline thread = {.id = id};
    for (int i = 0; i < 4; i++)
        *(thread_step *)ARRAY_PUSH(&thread) = (thread_step){i, nodes[i]};
    profile_builder_add_thread(builder, &thread);
}

Test(profile_builder, a_timeline_has_only_changes_and_a_thread_that_never_ran_has_none) {
    profile *result = must_alloc(sizeof *result);
    profile_builder *builder = profile_builder_new(result);
    uint32_t node = profile_builder_add_stack(builder, &(uint32_t){UNKNOWN_FRAME}, 1, NO_FRAME, 2);
    add_thread(builder, 7, (uint32_t[4]){0});
    add_thread(builder, 8, (uint32_t[]){0, node, node, 0});
    profile_builder_finish(builder);
    cr_assert(result->thread_count == 1 && result->threads[0].id == 8 && result->unnamed == 2);
    cr_assert_eq(result->threads[0].count, 2);
    cr_expect(result->threads[0].items[0].time_ns == 1 && result->threads[0].items[1].time_ns == 3);
    profile_free(result);
}
