#include "support/arena.h"

#include <stdlib.h>

typedef struct block {
    struct block *older;
    max_align_t bytes[];
} block;

static block *newest;
static size_t block_count;

void *arena_alloc(size_t size) {
    block *fresh = calloc(1, sizeof(block) + size);
    if (!fresh)
        abort();
    fresh->older = newest;
    newest = fresh;
    block_count++;
    return fresh->bytes;
}

size_t arena_mark(void) {
    return block_count;
}

void arena_release(size_t mark) {
    for (; block_count > mark; block_count--) {
        block *older = newest->older;
        free(newest);
        newest = older;
    }
}
