#include "ipc/wire/stacks.h"

#include "support/expect.h"

Test(stacks, an_id_means_another_stack_after_a_sequence_point) {
    stack_table table = {0};
    const uint32_t block[] = {1, 2, 4, 0xaa, 4, 0xbb};
    uint64_t marks[2] = {0};
    for (int round = 0; round < 2; round++) {
        cr_assert(stacks_read_block(&table, (span){(const uint8_t *)block, sizeof block}));
        cr_expect_eq(stacks_find(&table, 2, &marks[round]).data[0], 0xbb);
        cr_expect(!stacks_find(&table, 0, &marks[round]).size &&
                  !stacks_find(&table, 3, &marks[round]).size);
        stacks_forget(&table);
    }
    cr_expect(marks[0] && marks[0] != marks[1]);
    cr_expect(!stacks_read_block(&table, (span){(const uint8_t *)block, sizeof block - 1}));
    stacks_free(&table);
}
