#include "analysis/profile/line_tally.h"

#include "analysis/profile/profile_builder.h"
#include "base/memory.h"
#include "support/expect.h"

Test(line_tally, weighs_a_methods_own_lines_apart_from_its_calls_and_keeps_to_one_file) {
    static const char file[] = "a.cs", other[] = "b.cs";
    profile *found = must_alloc(sizeof *found);
    profile_builder *builder = profile_builder_new(found);
    line_tally tally = {0};
    const uint32_t frames[] = {profile_builder_frame(builder, "A.Inner", NULL, 0, 0),
                               profile_builder_frame(builder, "A.Outer", NULL, 0, 0)};
    const struct {
        size_t first;
        source_line lines[2];
        double weight;
    } stacks[] = {{1, {{file, 10}}, 3},
                  {1, {{file, 11}}, 2},
                  {1, {{file, 11}}, 2},
                  {0, {{other, 1}, {file, 12}}, 5}};
    uint32_t node = 0;
    for (size_t i = 0; i < ARRAY_LEN(stacks); i++) {
        size_t count = 2 - stacks[i].first;
        node = profile_builder_add_stack(builder, frames + stacks[i].first, count, NO_FRAME,
                                         stacks[i].weight);
        line_tally_add(&tally, found, node, stacks[i].lines, count, stacks[i].weight);
    }
    // An overload in another file outweighs the first where nothing calls it.
    uint32_t alone = profile_builder_add_stack(builder, frames, 1, NO_FRAME, 9);
    line_tally_add(&tally, found, alone, &(source_line){file, 30}, 1, 9);
    profile_builder_finish(builder);
    line_tally_finish(&tally, found);
    const profile_frame *inner = &found->frames[frames[0]], *outer = &found->frames[frames[1]];
    cr_expect(outer->line == 12 && outer->own_line == 11 && outer->total == 12);
    expect_text(inner->file, "a.cs");
    cr_expect(inner->line == 30 && found->nodes[alone].line == 30 && found->nodes[node].line == 0);
    profile_free(found);
}
