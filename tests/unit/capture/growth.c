#include "capture/native/growth.h"

#include "base/memory.h"

#include <criterion/criterion.h>

#define PAGE UINT64_C(4096)

enum {
    LEAK,
    CHURN
};

static growth_evidence evidence;
static double weights[2];

// Of the first group.
static page_set pages(uint64_t first, uint64_t end) {
    page_set set = {.page_bytes = PAGE};
    page_group *group = ARRAY_PUSH(&set);
    for (uint64_t page = first; page < end; page++)
        group->bits[page / 64] |= UINT64_C(1) << page % 64;
    return set;
}

static void sample(uint64_t first, uint64_t end, uint32_t period, uint32_t stack) {
    for (uint64_t page = first; page < end; page += period)
        growth_note_fault(&evidence, page * PAGE + 8, stack, period);
}

static growth_sums apportion(page_set before, page_set after) {
    growth_sums sums = growth_apportion(&evidence, &before, &after, weights);
    page_set_free(&before);
    page_set_free(&after);
    growth_evidence_free(&evidence);
    return sums;
}

Test(growth, pages_that_were_freed_or_held_before_count_for_nobody) {
    sample(0, 100, 1, CHURN);
    sample(100, 200, 1, LEAK);
    sample(200, 300, 1, CHURN);
    growth_sums sums = apportion(pages(0, 100), pages(0, 200));
    cr_expect(weights[LEAK] == 100 * PAGE && weights[CHURN] == 0 && sums.unsampled == 0);
}

Test(growth, pages_go_to_the_code_that_faulted_them_in_last) {
    for (uint64_t round = 1; round < 7; round++)
        sample(round, 350, 7, CHURN);
    sample(0, 350, 7, LEAK);
    apportion(pages(0, 0), pages(0, 350));
    cr_expect(weights[LEAK] == 350 * PAGE && weights[CHURN] == 0);
}

Test(growth, memory_that_moved_is_also_counted_as_released) {
    sample(100, 210, 1, LEAK);
    growth_sums sums = apportion(pages(0, 100), pages(100, 210));
    cr_expect(weights[LEAK] == 110 * PAGE && sums.released == 100 * PAGE);
}

Test(growth, an_old_sample_of_churn_speaks_only_where_no_neighbour_can) {
    for (int has_leak_sample = 0; has_leak_sample <= 1; has_leak_sample++) {
        page_set after = pages(0, 512);
        *(page_group *)ARRAY_PUSH(&after) = (page_group){1, {UINT64_MAX}};
        for (int round = 0; round < 50; round++)
            sample(0, 1024, 509, CHURN);
        sample(520, 520 + (uint64_t)has_leak_sample, 509, LEAK);
        weights[LEAK] = weights[CHURN] = 0;
        apportion(pages(0, 0), after);
        cr_expect(weights[has_leak_sample ? LEAK : CHURN] > 575 * PAGE);
    }
}

Test(growth, one_fault_may_bring_a_huge_page) {
    sample(0, 1, 1, LEAK);
    apportion(pages(0, 0), pages(0, 512));
    cr_expect(weights[LEAK] == 512 * PAGE);
}

Test(growth, pages_with_no_sample_are_counted_as_such) {
    sample(600, 700, 1, CHURN);
    growth_sums sums = apportion(pages(0, 0), pages(0, 10));
    cr_expect(sums.unsampled == 10 * PAGE && weights[CHURN] == 0);
}

Test(growth, a_neighbour_speaks_for_pages_that_chance_has_left_unsampled) {
    const uint32_t periods[] = {1, 509};
    for (size_t i = 0; i < 2; i++) {
        page_set after = pages(300, 512);
        *(page_group *)ARRAY_PUSH(&after) = (page_group){1, {UINT64_MAX}};
        sample(300, 512, periods[i], LEAK);
        cr_expect(apportion(pages(0, 0), after).unsampled == (i ? 0 : 64 * PAGE));
    }
    cr_expect(weights[LEAK] == (2 * 212 + 64) * PAGE);
}

Test(growth, a_block_has_its_held_pages_whoever_touched_them) {
    sample(0, 30, 1, CHURN);
    cr_assert(growth_note_block(&evidence, 20 * PAGE, 5 * PAGE, CHURN));
    growth_note_free(&evidence, 20 * PAGE);
    cr_assert(growth_note_block(&evidence, 10 * PAGE + 16, 100 * PAGE, LEAK));
    growth_sums sums = apportion(pages(0, 0), pages(0, 30));
    cr_expect(weights[LEAK] == 20 * PAGE - 16 && weights[CHURN] == 10 * PAGE);
    cr_expect(sums.in_blocks == weights[LEAK] && sums.by_faults == weights[CHURN]);
}
