#include "memory/image/process.h"

#include "base/memory.h"
#include "memory/image/seccomp.h"
#include "proc/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>
#include <uthash.h>

enum {
    PAGE_BYTES = 4096,
    MAX_PAGES = 4096,
};

typedef struct {
    uint64_t address;
    size_t size;
    uint8_t bytes[PAGE_BYTES];
    UT_hash_handle hh;
} cached_page;

typedef struct {
    const process *target;
    maps_list maps;
    cached_page *pages;
} process_reader;

size_t process_read(const process *target, uint64_t address, void *out, size_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the other process's
    struct iovec remote = {(void *)(uintptr_t)address, size};
    ssize_t count = process_vm_readv(target->pid, &(struct iovec){out, size}, 1, &remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

bool process_explain_refusal(const process *target, error *err) {
    int cause = errno;
    char scope[8];
    if (!process_is_alive(target))
        return fail(err, ERROR_EXITED, "process %d has exited", target->pid);
    pid_t tracer = process_tracer(target);
    if (tracer)
        return fail(err, ERROR_DENIED, "process %d cannot be stopped while process %d traces it",
                    target->pid, tracer) ||
               with_remedy(err, "detach that debugger, or let its dump finish");
    error_set(err, ERROR_DENIED, "we may not read the memory of process %d: %s", target->pid,
              strerror(cause));
    fields_read_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (scope[0] == '3')
        return with_remedy(err, "kernel.yama.ptrace_scope is 3, which forbids that to all; "
                                "--source runtime needs no ptrace");
    return with_remedy(err, "run clrwatch %s; --source runtime needs no ptrace",
                       target->uid != geteuid() && scope[0] < '1'
                           ? "as its user, or with CAP_SYS_PTRACE"
                           : "with CAP_SYS_PTRACE, which root in a container often lacks");
}

static span read_page(void *context, uint64_t address) {
    process_reader *reader = context;
    uint64_t start = address - address % PAGE_BYTES;
    cached_page *page = NULL;
    HASH_FIND(hh, reader->pages, &start, sizeof start, page);
    if (!page && HASH_COUNT(reader->pages) < MAX_PAGES) {
        page = must_alloc(sizeof *page);
        page->address = start;
        page->size = process_read(reader->target, start, page->bytes, PAGE_BYTES);
        HASH_ADD(hh, reader->pages, address, sizeof start, page);
    }
    return page && page->size
               ? (span){page->bytes + (address - start), PAGE_BYTES - (address - start)}
               : (span){0};
}

static void close_reader(void *context) {
    process_reader *reader = context;
    cached_page *next = reader->pages;
    HASH_CLEAR(hh, reader->pages);
    for (cached_page *page = next; page; page = next) {
        next = page->hh.next;
        free(page);
    }
    maps_free(&reader->maps);
    free(reader);
}

static bool can_read(const process *target, const maps_list *maps) {
    errno = EFAULT;
    for (size_t i = 0; i < maps->count && errno == EFAULT; i++)
        if (maps->items[i].is_readable && process_read(target, maps->items[i].start, &(char){0}, 1))
            return true;
    return false;
}

image *process_image_open(const process *target, error *err) {
    if (!seccomp_check(CALL_READ, err))
        return NULL;
    process_reader *reader = must_alloc(sizeof *reader);
    reader->target = target;
    if (!maps_read(target, &reader->maps) || !can_read(target, &reader->maps)) {
        process_explain_refusal(target, err);
        close_reader(reader);
        return NULL;
    }
    image_facts facts = {.machine = IMAGE_OWN_MACHINE,
                         .pid = target->pid,
                         .mappings = must_realloc(NULL, reader->maps.count, sizeof(image_mapping))};
    for (size_t i = 0; i < reader->maps.count; i++) {
        const maps_entry *entry = &reader->maps.items[i];
        if (entry->name[0] == '/')
            facts.mappings[facts.mapping_count++] =
                (image_mapping){entry->start, entry->end, entry->offset, entry->name};
    }
    return image_new((image_source){
        .facts = facts, .context = reader, .read_page = read_page, .close = close_reader});
}
