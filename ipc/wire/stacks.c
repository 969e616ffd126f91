#include "ipc/wire/stacks.h"

#include "base/memory.h"
#include "ipc/wire/nettrace.h"

#include <stdlib.h>

bool stacks_read_block(stack_table *table, span body) {
    cursor in = cursor_over(body);
    uint32_t first_id = cursor_u32(&in);
    uint32_t count = cursor_u32(&in);
    /* Writers count up without gaps. */
    if (first_id != table->first_id + table->count) {
        stacks_forget(table);
        table->first_id = first_id;
    }
    for (; count && !in.failed; count--) {
        span stack = cursor_take(&in, cursor_u32(&in));
        if (table->bytes.size + table->count * sizeof(stack_place) > NETTRACE_MAX_STACK_BYTES)
            return false;
        *(stack_place *)ARRAY_PUSH(table) =
            (stack_place){(uint32_t)table->bytes.size, (uint32_t)stack.size};
        buffer_add(&table->bytes, stack.data, stack.size);
    }
    return !in.failed;
}

span stacks_find(const stack_table *table, uint32_t id, uint64_t *mark) {
    uint32_t place = id - table->first_id;
    if (place >= table->count || !table->items[place].size)
        return (span){0};
    *mark = table->forgotten + place + 1;
    return (span){buffer_span(&table->bytes).data + table->items[place].offset,
                  table->items[place].size};
}

void stacks_forget(stack_table *table) {
    table->forgotten += table->count;
    table->count = 0;
    buffer_truncate(&table->bytes, 0);
}

void stacks_free(stack_table *table) {
    buffer_free(&table->bytes);
    free(table->items);
}
