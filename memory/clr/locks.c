#include "memory/clr/locks.h"

#include "memory/clr/statics.h"

enum {
    /* The word before an object. */
    HEADER_IS_INDEX_OR_HASH = 0x8000000,
    HEADER_IS_HASH = 0x4000000,
    HEADER_INDEX = 0x3ffffff,
    HEADER_THREAD = 0xffff,

    SYNC_ENTRY_BYTES = 16, /* a sync block, and its object */
    MOST_SEARCHES = 16,
    IS_LOCKED = 1,
    MONITOR_OS_ID = 16,
    MONITOR_WAITERS_SHIFT = 6,
    BLOCK_THIN_LOCK = 8, /* on .NET 11, until the block has a Lock */
    READER_COUNT = 0x0fffffff,

    /* What a thread notes while it is blocked. */
    LOCALS_BLOCKING_INFO = 40,
    BLOCKED_ON_MONITOR = 0,
    BLOCKED_ON_LOCK = 2,
};

static bool has_managed_monitors(const clr_runtime *clr) {
    return clr->major >= 11;
}

/* On .NET 11 the note is an ordinary thread static, of a type that has no objects. */
static void find_blocking_info(clr_lock_reader *reader, const clr_module *corelib) {
    uint32_t count = corelib && corelib->tables ? metadata_type_count(corelib->tables) : 0;
    for (uint32_t row = 1; row <= count && !reader->blocking_info; row++)
        if (strcmp(metadata_type(corelib->tables, row).name, "ThreadBlockingInfo") == 0)
            reader->blocking_info = clr_find_field(
                reader->clr, clr_type_at(reader->clr, clr_module_type(reader->clr, corelib, row)),
                "t_first");
}

clr_lock_kind clr_lock_kind_of(clr_lock_reader *reader, const clr_type *type) {
    if (clr_type_is(reader->clr, type, "System.Threading.ReaderWriterLockSlim"))
        return LOCK_READER_WRITER;
    if (!clr_type_is(reader->clr, type, "System.Threading.Lock"))
        return LOCK_NONE;
    if (has_managed_monitors(reader->clr))
        find_blocking_info(reader, type->module);
    return LOCK_OBJECT;
}

static uint32_t read_number(clr_runtime *clr, clr_object object, const char *field) {
    return (uint32_t)clr_field_integer(clr, object, field, 0);
}

static clr_lock read_lock_object(clr_runtime *clr, clr_object object) {
    clr_lock lock = {object.address, .object = object};
    uint32_t owner = read_number(clr, object, "_owningThreadId");
    *(has_managed_monitors(clr) ? &lock.owner_managed_id : &lock.owner_os_id) = owner;
    lock.kind = owner && read_number(clr, object, "_state") & IS_LOCKED ? LOCK_OBJECT : LOCK_NONE;
    return lock;
}

static clr_lock read_reader_writer(clr_runtime *clr, clr_object object) {
    static const char *const waiters[] = {"_numReadWaiters", "_numWriteWaiters",
                                          "_numUpgradeWaiters", "_numWriteUpgradeWaiters"};
    clr_lock lock = {object.address, .object = object,
                     .readers = read_number(clr, object, "_owners") & READER_COUNT};
    int64_t writer = clr_field_integer(clr, object, "_writeLockOwnerId", -1);
    for (size_t i = 0; i < sizeof waiters / sizeof *waiters; i++)
        lock.waiters += read_number(clr, object, waiters[i]);
    lock.owner_managed_id = writer > 0 ? (uint32_t)writer : 0;
    lock.kind = lock.owner_managed_id || lock.readers ? LOCK_READER_WRITER : LOCK_NONE;
    return lock;
}

/* If the variable leads to a table that has the object at the index in its header. */
static uint64_t accept_sync_table(image *space, uint64_t variable, uint64_t object) {
    uint64_t table = image_u64(space, variable);
    uint64_t index = image_u32(space, object - 4) & HEADER_INDEX;
    return image_u64(space, table + SYNC_ENTRY_BYTES * index + 8) == object ? table : 0;
}

static uint64_t find_sync_block(clr_lock_reader *reader, uint64_t object, uint64_t index) {
    image *space = reader->clr->space;
    if (!reader->sync_table && reader->failed_searches < MOST_SEARCHES) {
        reader->sync_table = clr_search_variables(reader->clr, accept_sync_table, object);
        reader->failed_searches = reader->sync_table ? 0 : reader->failed_searches + 1;
    }
    /* A dead object keeps its header, and another may have been given its entry. */
    uint64_t entry = reader->sync_table + SYNC_ENTRY_BYTES * index;
    return image_u64(space, entry + 8) == object ? image_u64(space, entry) : 0;
}

static clr_lock read_sync_block(clr_runtime *clr, uint64_t block) {
    image *space = clr->space;
    clr_lock lock = {.key = block};
    if (!has_managed_monitors(clr)) {
        if (image_u32(space, block) & IS_LOCKED)
            lock.owner_os_id = image_u32(space, block + MONITOR_OS_ID);
        lock.waiters = image_u32(space, block) >> MONITOR_WAITERS_SHIFT;
        return lock;
    }
    uint64_t handle = image_u64(space, block);
    if (handle)
        return read_lock_object(clr, clr_object_at(clr, image_u64(space, handle)));
    lock.owner_managed_id = image_u32(space, block + BLOCK_THIN_LOCK) & HEADER_THREAD;
    return lock;
}

/* The owner's id lies in the header until a wait or a hash code needs a sync block. */
static clr_lock read_monitor(clr_lock_reader *reader, clr_object object) {
    uint32_t header = image_u32(reader->clr->space, object.address - 4);
    clr_lock lock = {0};
    if (!(header & HEADER_IS_INDEX_OR_HASH)) {
        lock.owner_managed_id = header & HEADER_THREAD;
    } else if (!(header & HEADER_IS_HASH)) {
        uint64_t block = find_sync_block(reader, object.address, header & HEADER_INDEX);
        lock = block ? read_sync_block(reader->clr, block) : lock;
    }
    lock.object = object;
    lock.kind = lock.owner_managed_id || lock.owner_os_id ? LOCK_MONITOR : LOCK_NONE;
    return lock;
}

clr_lock clr_read_lock(clr_lock_reader *reader, clr_object object, clr_lock_kind kind) {
    if (kind == LOCK_MONITOR)
        return read_monitor(reader, object);
    return kind == LOCK_OBJECT ? read_lock_object(reader->clr, object)
                               : read_reader_writer(reader->clr, object);
}

static uint64_t blocking_info_variable(const clr_lock_reader *reader, const clr_thread *thread) {
    clr_runtime *clr = reader->clr;
    if (reader->layout->blocking_info)
        return thread->address + reader->layout->blocking_info;
    if (has_managed_monitors(clr))
        return reader->blocking_info ? clr_static_address(clr, reader->blocking_info, thread) : 0;
    uint64_t locals = image_u64(clr->space, thread->address + clr->layout.thread_statics);
    return locals ? locals + LOCALS_BLOCKING_INFO : 0;
}

/* The note lies on the thread's stack. On .NET 8 it has the AppDomain before its kind. */
clr_lock_wait clr_awaited_lock(const clr_lock_reader *reader, const clr_thread *thread) {
    image *space = reader->clr->space;
    uint64_t note = image_u64(space, blocking_info_variable(reader, thread));
    struct {
        uint32_t kind, timeout_ms;
    } wait;
    if (!note || !image_read(space, note + (reader->clr->major == 8 ? 16 : 8), &wait, sizeof wait))
        return (clr_lock_wait){0};
    uint64_t target = image_u64(space, note);
    uint64_t key = wait.kind == BLOCKED_ON_MONITOR ? target
                   : wait.kind == BLOCKED_ON_LOCK  ? image_u64(space, target)
                                                   : 0;
    return (clr_lock_wait){key, wait.timeout_ms != UINT32_MAX};
}
