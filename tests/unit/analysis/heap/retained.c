/* Against brute force: take one object away, and see what can no longer be reached. */
#include "analysis/heap/paths.h"
#include "capture/nettrace/fake_walk.h"
#include "support/expect.h"
#include "support/seeded.h"

static const char *const names[] = {"A", "B", "C", "D", NULL};

static uint64_t reachable(const fake_heap *heap, size_t without) {
    uint64_t reached = 0;
    for (uint64_t before = 1; before != reached;) {
        before = reached;
        for (size_t i = 0; i < heap->count; i++) {
            bool is_held = heap->held[i] == BY_STATIC || heap->held[i] == BY_STACK;
            for (size_t from = 0; from < heap->count && !is_held; from++)
                is_held =
                    (reached >> from & 1) && (heap->refers[from][i] || heap->depends[from][i]);
            reached |= (uint64_t)(is_held && i != without) << i;
        }
    }
    return reached;
}

static uint64_t bytes_of(const fake_heap *heap, uint64_t objects) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < heap->count; i++)
        bytes += objects >> i & 1 ? heap->sizes[i] : 0;
    return bytes;
}

static fake_heap random_heap(seeded *random) {
    fake_heap heap = {.count = 2 + seeded_below(random, 40), .names = names};
    for (size_t i = 0; i < heap.count; i++) {
        heap.types[i] = seeded_below(random, 4);
        heap.sizes[i] = 24 + seeded_below(random, 900);
        heap.held[i] = seeded_below(random, 10) ? NOT_HELD : 1 + seeded_below(random, 3);
        if (!i || !seeded_below(random, 3))
            continue;
        size_t parent = i - 1 - seeded_below(random, i < 3 ? i : 3);
        heap.refers[parent][i] = true;
        heap.refers[i][parent] = !seeded_below(random, 3);
    }
    for (size_t more = seeded_below(random, 2 * heap.count); more > 0; more--)
        (more % 8
             ? heap.refers
             : heap.depends)[seeded_below(random, heap.count)][seeded_below(random, heap.count)] =
            true;
    for (size_t i = 0; i < heap.count; i++)
        if (!(reachable(&heap, SIZE_MAX) >> i & 1))
            heap.held[i] = BY_STACK;
    return heap;
}

Test(retained, matches_brute_force_on_random_graphs) {
    seeded random = {11};
    for (int round = 0; round < 600; round++) {
        fake_heap heap = random_heap(&random);
        uint64_t all = reachable(&heap, SIZE_MAX);
        uint64_t by_type[4] = {0};
        uint64_t biggest = 0;
        for (size_t i = 0; i < heap.count; i++) {
            uint64_t freed = all & ~reachable(&heap, i);
            by_type[heap.types[i]] |= freed;
            biggest = bytes_of(&heap, freed) > biggest ? bytes_of(&heap, freed) : biggest;
        }
        heap_summary *summary = summary_of(&heap);
        cr_assert(summary->complete && summary->dominators[0].retained == biggest, "round %d",
                  round);
        for (size_t type = 0; type < 4; type++) {
            const heap_type *found = type_named(summary, names[type]);
            cr_assert_eq(found ? found->retained : 0, bytes_of(&heap, by_type[type]), "round %d",
                         round);
            uint32_t steps[FAKE_HEAP_MAX];
            uint64_t counted = 0;
            for (size_t i = found ? paths_to_type(summary, found->id, steps, FAKE_HEAP_MAX) : 0;
                 i > 0; i--)
                counted += summary->steps[steps[i - 1]].count;
            cr_assert_eq(counted, found ? found->count : 0);
        }
        heap_summary_free(summary);
    }
}

Test(retained, what_no_root_reaches_still_counts_and_a_weak_handle_is_no_root) {
    fake_heap heap = {.count = 4,
                      .types = {0, 1, 2, 2},
                      .sizes = {10, 20, 30, 40},
                      .held = {BY_WEAK_HANDLE},
                      .names = names};
    heap.refers[1][0] = heap.refers[2][3] = heap.refers[3][2] = true;
    heap_summary *summary = summary_of(&heap);
    cr_expect_eq(type_named(summary, "B")->retained, 30);
    cr_expect_eq(type_named(summary, "C")->retained, 70);
    expect_text(path_step_name(summary, path_of(summary, summary->dominators[0].step).steps[0]),
                "no known root");
    heap_summary_free(summary);
}

Test(retained, a_list_that_goes_round_is_one_path_from_its_static_field) {
    fake_heap heap = {.count = 61, .held = {BY_STATIC}, .names = names};
    for (size_t i = 1; i < heap.count; i++) {
        heap.types[i] = 1 + i % 2;
        heap.refers[i - 1][i] = true;
    }
    heap.held[2] = BY_STACK;
    heap_summary *summary = summary_of(&heap);
    uint32_t step = 0;
    cr_assert_eq(paths_to_type(summary, type_named(summary, "B")->id, &step, 1), 1);
    heap_path path = path_of(summary, step);
    cr_expect(path.count == 4 && path.steps[3]->count == 30 && path_is_abridged(&path));
    expect_text(path_step_name(summary, path.steps[0]), "static field Cache");
    heap_summary_free(summary);
}

Test(retained, a_type_between_two_like_collections_stays_in_the_path) {
    fake_heap heap = {.count = 6, .types = {0, 1, 2, 0, 1, 3}, .held = {BY_STATIC}, .names = names};
    for (size_t i = 1; i < heap.count; i++)
        heap.refers[i - 1][i] = true;
    heap_summary *summary = summary_of(&heap);
    uint32_t step = 0;
    paths_to_type(summary, type_named(summary, "D")->id, &step, 1);
    heap_path path = path_of(summary, step);
    cr_expect(path.count == 7 && !path_is_abridged(&path));
    heap_summary_free(summary);
}
