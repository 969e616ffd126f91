#include "base/big_array.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LEAST_FOR_FILE (1U << 20)

/* Comes before the items. */
typedef struct {
    size_t size; /* with this header */
    int64_t fd;  /* -1 in memory */
} header;

static size_t size_of(size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        abort();
    return size + sizeof(header);
}

static void *begin(header *block, size_t size, int fd) {
    *block = (header){size, fd};
    return block + 1;
}

/* Blocks are reserved, since a store into a hole of a full disk would be a SIGBUS. */
static bool reserve(int fd, size_t size) {
    return fd >= 0 && fallocate(fd, 0, 0, (off_t)size) == 0;
}

void *big_array_new(const char *folder, size_t count, size_t item_size) {
    size_t size = size_of(count, item_size);
    int fd =
        folder && size >= LEAST_FOR_FILE ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
    void *mapped = reserve(fd, size) ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                                     : MAP_FAILED;
    if (mapped != MAP_FAILED)
        return begin(mapped, size, fd);
    if (fd >= 0)
        close(fd);
    return begin(memory_use_huge_pages(must_alloc(size), size), size, -1);
}

void *big_array_resize(const char *folder, void *items, size_t count, size_t item_size) {
    if (!items)
        return big_array_new(folder, count, item_size);
    header *block = (header *)items - 1;
    size_t size = size_of(count, item_size);
    int fd = (int)block->fd;
    if (fd < 0 && (!folder || size < LEAST_FOR_FILE))
        return begin(memory_use_huge_pages(must_realloc(block, size, 1), size), size, -1);
    void *mapped =
        reserve(fd, size) ? mremap(block, block->size, size, MREMAP_MAYMOVE) : MAP_FAILED;
    if (mapped != MAP_FAILED)
        return begin(mapped, size, fd);
    void *moved = big_array_new(folder, count, item_size);
    memcpy(moved, items, (size < block->size ? size : block->size) - sizeof(header));
    big_array_free(items);
    return moved;
}

void big_array_free(void *items) {
    if (!items)
        return;
    header *block = (header *)items - 1;
    int fd = (int)block->fd;
    if (fd < 0) {
        free(block);
        return;
    }
    munmap(block, block->size);
    close(fd);
}
