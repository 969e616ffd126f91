#include "target/process_poller.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

#define ROUND_MS 1000

enum {
    /* Any process may yet load a runtime, but examining one reads its maps. */
    LONGEST_GAP_ROUNDS = 512,
    /* A script may exec dotnet at any age, and that is cheap to see. */
    PROGRAMS_PER_ROUND = 256,
};

typedef struct {
    pid_t pid;
    bool is_given;
    unsigned program; /* a hash of its path */
    uint64_t listed_round, due_round, gap_rounds;
    UT_hash_handle hh;
} process_cache_entry;

/* What is known of every process, so that those which were examined before cost little. */
typedef struct {
    process_cache_entry *by_pid;
    uint64_t round;
} process_cache;

static unsigned program_of(pid_t pid) {
    char link[32];
    char path[256];
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    ssize_t length = readlink(link, path, sizeof path);
    unsigned hash = 0;
    if (length > 0)
        HASH_FNV(path, (unsigned)length, hash);
    return hash;
}

static process_cache_entry *find_entry(process_cache *known, pid_t pid) {
    process_cache_entry *entry = NULL;
    HASH_FIND(hh, known->by_pid, &pid, sizeof pid, entry);
    return entry;
}

static process_cache_entry *add_entry(process_cache *known, pid_t pid) {
    process_cache_entry *entry = must_alloc(sizeof *entry);
    entry->pid = pid;
    HASH_ADD(hh, known->by_pid, pid, sizeof pid, entry);
    return entry;
}

static void remove_entry(process_cache *known, process_cache_entry *entry) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's list */
    HASH_DEL(known->by_pid, entry);
    free(entry);
}

static void remove_unlisted(process_cache *known) {
    process_cache_entry *next = NULL;
    for (process_cache_entry *entry = known->by_pid; entry; entry = next) {
        next = entry->hh.next;
        if (entry->listed_round != known->round)
            remove_entry(known, entry);
    }
}

static void examine(process_cache *known, process_cache_entry *entry, const char *name,
                    dotnet_process_list *found) {
    unsigned program = program_of(entry->pid);
    if (program != entry->program)
        entry->gap_rounds = entry->due_round = 0;
    entry->program = program;
    if (known->round < entry->due_round)
        return;
    dotnet_process one;
    entry->is_given = discover_one(entry->pid, name, &one);
    if (entry->is_given)
        *(dotnet_process *)ARRAY_PUSH(found) = one;
    entry->gap_rounds = entry->gap_rounds ? entry->gap_rounds * 2 : 1;
    if (entry->gap_rounds > LONGEST_GAP_ROUNDS)
        entry->gap_rounds = LONGEST_GAP_ROUNDS;
    entry->due_round = known->round + entry->gap_rounds;
}

static dotnet_process_list process_cache_poll(process_cache *known, const char *name) {
    dotnet_process_list found = {0};
    pid_list pids = process_list();
    /* Out of descriptors, say: an empty list would have every process given again. */
    if (!pids.count)
        return found;
    uint64_t shifts = 1 + pids.count / PROGRAMS_PER_ROUND;
    known->round++;
    for (size_t i = 0; i < pids.count; i++) {
        process_cache_entry *entry = find_entry(known, pids.items[i]);
        entry = entry ? entry : add_entry(known, pids.items[i]);
        entry->listed_round = known->round;
        bool is_its_turn = ((uint64_t)entry->pid + known->round) % shifts == 0;
        if (!entry->is_given && (is_its_turn || known->round >= entry->due_round))
            examine(known, entry, name, &found);
    }
    free(pids.items);
    remove_unlisted(known);
    return found;
}

static void process_cache_forget(process_cache *known, pid_t pid) {
    process_cache_entry *entry = find_entry(known, pid);
    if (entry)
        remove_entry(known, entry);
}

static void process_cache_free(process_cache *known) {
    known->round++;
    remove_unlisted(known);
}

struct process_poller {
    const char *name;
    process_poller_callback on_round;
    void *context;
    poller *rounds;
    pid_list to_forget;

    /* During a round, these are the pool's. */
    process_cache known;
    dotnet_process_list found;
};

static void release(void *context) {
    process_poller *self = context;
    discover_free(&self->found);
    process_cache_free(&self->known);
    free(self->to_forget.items);
    free(self);
}

static void poll_processes(void *context) {
    process_poller *self = context;
    self->found = process_cache_poll(&self->known, self->name);
}

static void on_polled(void *context) {
    process_poller *self = context;
    self->on_round(self->context, &self->found);
    discover_free(&self->found);
    while (self->to_forget.count)
        process_cache_forget(&self->known, self->to_forget.items[--self->to_forget.count]);
    poller_start(self->rounds, ROUND_MS);
}

process_poller *process_poller_start(uv_loop_t *loop, const char *name,
                                     process_poller_callback on_round, void *context) {
    process_poller *self = must_alloc(sizeof *self);
    *self = (process_poller){.name = name, .on_round = on_round, .context = context};
    self->rounds = poller_new(loop, (poller_callbacks){self, poll_processes, on_polled, release});
    poller_start(self->rounds, 0);
    return self;
}

void process_poller_forget(process_poller *self, pid_t pid) {
    *(pid_t *)ARRAY_PUSH(&self->to_forget) = pid;
}

void process_poller_free(process_poller *self) {
    if (self)
        poller_free(self->rounds);
}
