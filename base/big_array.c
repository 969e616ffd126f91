#include "base/big_array.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* An analysis has up to twenty arrays at once, and those that stay in memory must add up to little.
 */
#define LEAST_FOR_FILE (64U << 10)
#define MOST_LISTED 64
#define HUGE_PAGE ((size_t)2 << 20)
#define LEAST_FOR_MAPPING (2 * HUGE_PAGE)
#define OFFSETS 16U
#define OFFSET_STEP (4096U + 320U)

/* Comes before the items. */
typedef struct {
    size_t size;     /* with this header */
    uint32_t offset; /* from the start of its mapping */
    int32_t fd;      /* -1 in memory, where from LEAST_FOR_MAPPING on it has a mapping of its own */
} header;

typedef struct {
    void *start; /* NULL in a free place */
    size_t size;
    int fd;
} mapped_file;

/* Only for big_array_drop_pages. A listed mapping changes only under the lock. */
static mapped_file listed[MOST_LISTED];
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static void replace_listed(const void *start, mapped_file replacement) {
    for (size_t i = 0; i < MOST_LISTED; i++) {
        if (listed[i].start == start) {
            listed[i] = replacement;
            return;
        }
    }
}

static size_t size_of(size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        abort();
    return size + sizeof(header);
}

static void *begin(header *block, size_t size, int fd) {
    *block = (header){size, 0, fd};
    return block + 1;
}

/* Recent kernels align a mapping to huge pages if its size is a multiple of theirs. Arrays are
 * gone through in step, so each begins at another offset, lest they fight for one cache set. */
static void *map_memory(header *old, size_t size) {
    static atomic_uint made;
    uint32_t offset = old ? old->offset : made++ % OFFSETS * OFFSET_STEP;
    size_t mapped = (offset + size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    char *start = old ? must_map((char *)old - offset, offset + old->size, mapped)
                      : must_map(NULL, 0, mapped);
    header *block = (header *)(start + offset);
    *block = (header){mapped - offset, offset, -1};
    return block + 1;
}

/* In place of `old`, if that is given; NULL on failure. Blocks are reserved, since a store into a
 * hole of a full disk would be a SIGBUS. */
static void *map_file(int fd, header *old, size_t size) {
    if (fd < 0 || fallocate(fd, 0, 0, (off_t)size) != 0)
        return NULL;
    size_t old_size = old ? old->size : 0;
    pthread_mutex_lock(&list_lock);
    void *start = old ? mremap(old, old_size, size, MREMAP_MAYMOVE)
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start != MAP_FAILED)
        replace_listed(old, (mapped_file){start, size, fd});
    pthread_mutex_unlock(&list_lock);
    return start == MAP_FAILED ? NULL : start;
}

void *big_array_new(const char *folder, size_t count, size_t item_size) {
    size_t size = size_of(count, item_size);
    int fd = folder && size >= LEAST_FOR_FILE ? file_open_nameless(folder) : -1;
    void *mapped = map_file(fd, NULL, size);
    if (mapped)
        return begin(mapped, size, fd);
    if (fd >= 0)
        close(fd);
    return size < LEAST_FOR_MAPPING ? begin(must_alloc(size), size, -1) : map_memory(NULL, size);
}

void *big_array_resize(const char *folder, void *items, size_t count, size_t item_size) {
    if (!items)
        return big_array_new(folder, count, item_size);
    header *block = (header *)items - 1;
    size_t size = size_of(count, item_size);
    int fd = (int)block->fd;
    bool stays_in_memory = fd < 0 && (!folder || size < LEAST_FOR_FILE);
    if (stays_in_memory && block->size < LEAST_FOR_MAPPING && size < LEAST_FOR_MAPPING)
        return begin(must_realloc(block, size, 1), size, -1);
    if (stays_in_memory && block->size >= LEAST_FOR_MAPPING && size >= LEAST_FOR_MAPPING)
        return map_memory(block, size);
    void *mapped = map_file(fd, block, size);
    if (mapped)
        return begin(mapped, size, fd);
    void *moved = big_array_new(folder, count, item_size);
    memcpy(moved, items, (size < block->size ? size : block->size) - sizeof(header));
    big_array_free(items);
    return moved;
}

void *big_array_reserve(const char *folder, void *items, size_t *capacity, size_t count,
                        size_t item_size) {
    if (items && count <= *capacity)
        return items;
    *capacity = 2 * count;
    return big_array_resize(folder, items, *capacity, item_size);
}

void big_array_free(void *items) {
    if (!items)
        return;
    header *block = (header *)items - 1;
    int fd = (int)block->fd;
    size_t size = block->size;
    if (fd < 0) {
        if (size < LEAST_FOR_MAPPING)
            free(block);
        else
            munmap((char *)block - block->offset, block->offset + size);
        return;
    }
    pthread_mutex_lock(&list_lock);
    replace_listed(block, (mapped_file){0});
    munmap(block, size);
    pthread_mutex_unlock(&list_lock);
    close(fd);
}

bool big_array_drop_pages(bool reads_ahead) {
    if (pthread_mutex_trylock(&list_lock) != 0)
        return false;
    for (size_t i = 0; i < MOST_LISTED; i++)
        if (listed[i].start)
            file_drop_pages(listed[i].fd, (span){listed[i].start, listed[i].size}, reads_ahead);
    pthread_mutex_unlock(&list_lock);
    return true;
}
