/* The locks that are held, and which one each thread waits for. */
#pragma once

#include "memory/clr/objects.h"
#include "memory/clr/stack_layout.h"
#include "memory/clr/threads.h"

typedef enum {
    LOCK_NONE,
    LOCK_MONITOR,
    LOCK_OBJECT, /* System.Threading.Lock */
    LOCK_READER_WRITER,
} clr_lock_kind;

typedef struct {
    /* What waiters point at. On .NET 11 that is a Lock for a monitor too, which is then found both
     * ways. */
    uint64_t key;
    clr_lock_kind kind; /* LOCK_NONE unless it is held */
    clr_object object;
    uint32_t owner_os_id, owner_managed_id; /* at most one is not 0 */
    uint32_t readers;
    uint32_t waiters; /* by its own count, where that is read; else 0 */
} clr_lock;

/* Set the first two members, and zero the rest. */
typedef struct {
    clr_runtime *clr;
    const clr_stack_layout *layout;
    uint64_t sync_table;
    uint32_t failed_searches; /* for that table; if it stays 0, monitors are missing */
    const clr_field *blocking_info;
} clr_lock_reader;

/* What kind of lock the type's objects are, besides each having a monitor. Ask it for each type of
 * the heap before any clr_awaited_lock. */
clr_lock_kind clr_lock_kind_of(clr_lock_reader *reader, const clr_type *type);

clr_lock clr_read_lock(clr_lock_reader *reader, clr_object object, clr_lock_kind kind);

typedef struct {
    uint64_t key; /* 0 if the runtime has not noted that it waits to enter a lock */
    bool has_timeout;
} clr_lock_wait;

clr_lock_wait clr_awaited_lock(const clr_lock_reader *reader, const clr_thread *thread);
