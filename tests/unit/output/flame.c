#include "output/flame/parts.h"

#include "base/memory.h"
#include "base/text.h"
#include "support/expect.h"

#include <stdlib.h>

#define HOSTILE "]]></metadata><script>alert(1)</script>\n&\"\xff\x1b"

static buffer page;

static void end(void) {
    buffer_free(&page);
}

TestSuite(flame, .fini = end);

static bool has(const char *part) {
    return strstr(buffer_text(&page), part) != NULL;
}

static void draw(const profile *found, const char *subject) {
    profile_add_svg(&page, &(profile_report){.found = found, .subject = subject});
    cr_expect(text_is_utf8(page.data) && text_ends_with(page.data, "</svg>\n"));
}

static void expect_label(const char *name, size_t room, const char *label) {
    buffer_truncate(&page, 0);
    flame_add_label(&page, name, room);
    cr_expect_str_eq(buffer_text(&page), label);
}

Test(flame, a_label_keeps_the_method_longest) {
    const char *name = "Shop.Cart.Total(System.Int32)";
    expect_label(name, 29, name);
    expect_label(name, 28, "Shop.Cart.Total");
    expect_label(name, 14, "Cart.Total");
    expect_label(name, 9, "Total");
    expect_label(name, 4, "Tot…");
    expect_label(name, 2, "");
    expect_label("Shop.Cart.<Load>d__3.MoveNext", 10, "<Load>d__…");
    expect_label("Shop.Cart..ctor()", 6, ".ctor");
    expect_label("System.List`1[System.Int32].Add(!0)", 24, "List`1[System.Int32].Add");
    expect_label("System.IOException: No file. Sorry", 20, "IOException: No fil…");
    expect_label("Laden.Größenprüfung", 6, "Größe…");
}

Test(flame, frames_have_their_place_colour_and_weight) {
    profile_frame frames[] = {
        {.name = "Shop.Main"}, {.name = "System.Byte[]", .is_label = true}, {.name = "System.X.Y"}};
    call_node nodes[] = {{.first_child = 1, .total = 4e6},
                         {.first_child = 2, .depth = 1, .total = 4e6},
                         {.parent = 1, .next_sibling = 3, .frame = 1, .depth = 2, .total = 1e6},
                         {.parent = 1, .frame = 2, .depth = 2, .total = 3e6}};
    draw(&(profile){.kind = PROFILE_ALLOC,
                    .seconds = 5,
                    .lost_events = 1200,
                    .is_cut = true,
                    .frames = frames,
                    .frame_count = 3,
                    .nodes = nodes,
                    .node_count = 4},
         "Shop (pid 42)");
    cr_expect(has("class=\"app\" x=\"0.000%\" y=\"20\" width=\"100.000%\""));
    cr_expect(has("class=\"label\" x=\"0.000%\" y=\"40\" width=\"25.000%\""));
    cr_expect(has("class=\"net\" x=\"25.000%\" y=\"40\" width=\"75.000%\""));
    cr_expect(has("MB, 75.0%") && has("Allocations: Shop (pid 42)") && has("MB allocated in 5"));
    cr_expect(has("events lost: 1,200") && has("cut short") && !has("left out"));
}

Test(flame, names_stay_text) {
    call_node nodes[] = {{.first_child = 1, .total = 1}, {.depth = 1, .total = 1}};
    draw(&(profile){.frames = &(profile_frame){.name = HOSTILE},
                    .frame_count = 1,
                    .nodes = nodes,
                    .node_count = 2},
         HOSTILE);
    cr_expect(!has("<script>alert") && !has("]]></metadata>") && !has("\x1b") && !has("\n&amp;"));
    cr_expect(has("&lt;script&gt;alert(1)") && has("1 sample, 100.0%"));
}

Test(flame, an_empty_profile_says_so) {
    draw(&(profile){.nodes = &(call_node){0}, .node_count = 1}, "idle");
    cr_expect(has("This profile is empty") && !has("<script") && !has("nan"));
}

Test(flame, a_very_deep_stack_of_long_names_stays_within_the_cap) {
    const uint32_t count = 300000;
    buffer name = {0};
    buffer_add_repeated(&name, '"', (size_t)5 * FLAME_MAX_NAME_BYTES);
    call_node *nodes = must_alloc(count * sizeof *nodes);
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (call_node){
            .parent = i ? i - 1 : 0, .first_child = (i + 1) % count, .depth = i, .total = 1};
    draw(&(profile){.frames = &(profile_frame){.name = name.data},
                    .frame_count = 1,
                    .nodes = nodes,
                    .node_count = count},
         name.data);
    cr_expect(page.size <= FLAME_MAX_BYTES && has("left out"));
    free(nodes);
    buffer_free(&name);
}
