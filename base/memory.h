/* Allocation that cannot fail. Every size that comes from outside is capped where it is read, so
 * running out of memory is not an input error: it aborts. */
#pragma once

#include <stddef.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed. */
void *must_alloc(size_t size) __attribute__((returns_nonnull));
void *must_realloc(void *block, size_t count, size_t item_size) __attribute__((returns_nonnull));
char *must_strdup(const char *text) __attribute__((returns_nonnull));
char *must_strndup(const char *text, size_t length) __attribute__((returns_nonnull));

/* For a block of many megabytes that is about to be filled, most of whose cost is in page faults:
 * a mapping of its own, in huge pages. It takes the place of `block`, unless that is NULL. What is
 * new is zeroed. munmap frees it. */
void *must_map(void *block, size_t old_size, size_t size) __attribute__((returns_nonnull));

/* `watcher` is told each size before must_alloc, must_realloc or must_map takes it, on the thread
 * that asks. NULL ends that. */
void memory_set_watcher(void (*watcher)(size_t size));

/* Returns `items` with room for `count` items, of which the new ones are zeroed. */
void *array_reserve(void *items, size_t *capacity, size_t count, size_t item_size)
    __attribute__((returns_nonnull));

/* Appends a zeroed item to a struct with `items`, `count` and `capacity`; yields its address. */
#define ARRAY_PUSH(array)                                                                          \
    ((array)->items = array_reserve((array)->items, &(array)->capacity, (array)->count + 1,        \
                                    sizeof *(array)->items),                                       \
     (array)->count++, memory_zero(&(array)->items[(array)->count - 1], sizeof *(array)->items))

void *memory_zero(void *block, size_t size) __attribute__((returns_nonnull));
