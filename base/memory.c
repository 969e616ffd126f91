#include "base/memory.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void (*_Atomic current_watcher)(size_t size);

void memory_set_watcher(void (*watcher)(size_t size)) {
    current_watcher = watcher;
}

static void announce(size_t size) {
    void (*watcher)(size_t) = atomic_load_explicit(&current_watcher, memory_order_acquire);
    if (watcher)
        watcher(size);
}

static void *checked(void *block) {
    if (!block)
        abort();
    return block;
}

void *must_alloc(size_t size) {
    announce(size);
    return checked(calloc(1, size ? size : 1));
}

void *must_realloc(void *block, size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size))
        abort();
    announce(size);
    return checked(realloc(block, size ? size : 1));
}

void *must_map(void *block, size_t old_size, size_t size) {
    announce(size);
    block = block ? mremap(block, old_size, size, MREMAP_MAYMOVE)
                  : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(checked(block == MAP_FAILED ? NULL : block), size, MADV_HUGEPAGE);
    return block;
}

char *must_strdup(const char *text) {
    return checked(strdup(text));
}

char *must_strndup(const char *text, size_t length) {
    return checked(strndup(text, length));
}

void *array_reserve(void *items, size_t *capacity, size_t count, size_t item_size) {
    if (items && count <= *capacity)
        return items;
    size_t grown = *capacity ? *capacity * 2 : 4;
    if (grown < count)
        grown = count;
    char *block = must_realloc(items, grown, item_size);
    memset(block + *capacity * item_size, 0, (grown - *capacity) * item_size);
    *capacity = grown;
    return block;
}

void *memory_zero(void *block, size_t size) {
    return memset(block, 0, size);
}
