#include "capture/buffer_room.h"

#include "base/file.h"
#include "base/format.h"
#include "base/memory.h"
#include "capture/dump_checks.h"
#include "capture/room_guard.h"
#include "proc/map_reader.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_BUFFER_MB 65536

/* The events take 32 bytes for an object and 12 for a reference. An object of 90 bytes with two
 * references is typical; the densest has two in 24 bytes. */
#define TYPICAL_PER_HEAP_BYTE 0.65
#define WORST_PER_HEAP_BYTE 2.4
/* For the types' names, and for what the heap grows by before the walk. */
#define TYPICAL_EXTRA_BYTES 1e6
#define WORST_EXTRA_BYTES 64e6
#define UNSEEN_HEAP_BUFFER_BYTES 1e9
/* 40 bytes for an object whose events take 44, and more where references are many. */
#define GRAPH_PER_EVENT_BYTE 1.25
/* Bitmaps, and then the stack for marking and the types. */
#define COUNT_PER_DUMP_BYTE 0.05
#define COUNT_EXTRA_BYTES 24e6
/* Of a heap that is one linked list, which is the most. */
#define GRAPH_PER_DUMP_BYTE 0.6
/* With its arrays in files, a reading keeps the types, the paths and the files' pages in hand. */
#define READING_OWN_BYTES 6e6
#define READING_LEAST_CACHE_BYTES 2e6
/* 8 bytes for each page of the dump, and of a graph that is twice as large. */
#define PAGE_TABLES_PER_DUMP_BYTE (3 * 8 / 4096.0)
/* The runtime's buffer, our backlog and our graph come to 3.25 walks. */
#define AMPLE_WALKS 4
#define LEAST_SPARE_BYTES 16e6
#define SPARE_SHARE_OF_LIMIT 0.05
/* The target goes on allocating during a trace, so most of what is left stays its own. */
#define TRACE_SHARE_OF_HEADROOM 0.25
#define LEAST_TRACE_BUFFER_BYTES 1048576.0

static double measure_heap(const target *watched) {
    gc_layout layout = {.has_segments = gc_has_segments(watched->runtime.major)};
    atomic_bool cancelled = false;
    memory_map map;
    if (map_read(&watched->process, &layout, &cancelled, &map) == MAP_TAKEN && map.found_gc_heap)
        return map.bytes[MAP_GC_HEAP];
    char status[8192];
    fields_read_at(watched->process.folder, "status", status, sizeof status);
    return (fmax(fields_number(status, "RssAnon:"), 0) +
            fmax(fields_number(status, "VmSwap:"), 0)) *
           1024;
}

cgroup buffer_room_open_own_cgroup(void) {
    cgroup ours = {.usage_file = -1, .stat_file = -1};
    process self;
    error unseen;
    if (process_open(&self, getpid(), &unseen)) {
        cgroup_open(&ours, &self);
        process_close(&self);
    }
    return ours;
}

/* `theirs` may be NULL. */
static buffer_room measure_own_memory(const cgroup *theirs) {
    char memory[512];
    fields_read_at(AT_FDCWD, "/proc/meminfo", memory, sizeof memory);
    cgroup ours = buffer_room_open_own_cgroup();
    buffer_room room = {.target_headroom = INFINITY,
                        .own_headroom = cgroup_headroom(&ours),
                        .own_limit = cgroup_read(&ours).limit,
                        .free_memory = fields_number(memory, "MemAvailable:") * 1024,
                        .shares_limit = theirs && cgroup_shares_limit(theirs, &ours)};
    cgroup_close(&ours);
    return room;
}

static buffer_room measure_beside(const process *other) {
    cgroup theirs;
    cgroup_open(&theirs, other);
    buffer_room room = measure_own_memory(&theirs);
    room.target_headroom = cgroup_headroom(&theirs);
    room.target_limit = cgroup_read(&theirs).limit;
    cgroup_close(&theirs);
    return room;
}

buffer_room buffer_room_measure_memory(const target *watched) {
    return watched->visible ? measure_beside(&watched->process) : measure_own_memory(NULL);
}

buffer_room buffer_room_measure(const target *watched) {
    buffer_room room = buffer_room_measure_memory(watched);
    if (watched->visible)
        room.heap = measure_heap(watched);
    else
        room.own_headroom = INFINITY; /* it cannot be held against a heap of unknown size */
    return room;
}

double snapshot_typical_bytes(double heap) {
    return heap * TYPICAL_PER_HEAP_BYTE + TYPICAL_EXTRA_BYTES;
}

double snapshot_worst_bytes(double heap) {
    return heap > 0 ? heap * WORST_PER_HEAP_BYTE + WORST_EXTRA_BYTES : UNSEEN_HEAP_BUFFER_BYTES;
}

static double spare_under(double limit) {
    return isfinite(limit) ? fmax(limit * SPARE_SHARE_OF_LIMIT, LEAST_SPARE_BYTES)
                           : LEAST_SPARE_BYTES;
}

/* A heap of large objects needs far less than the typical one, and a cap makes trying it safe. */
static bool advise(const buffer_room *room, double fits, const char *remedy, error *err) {
    const char *disk = room->file_is_in_memory ? "choose a folder on a disk, " : "";
    if (fits < 2 * TYPICAL_EXTRA_BYTES)
        return with_remedy(err, "%s%s; --no-safety-checks tries anyway", disk, remedy);
    return with_remedy(
        err, "'clrwatch heap --buffer-size %.0fMB' is safe, and at worst incomplete; or %s%s",
        floor(fits / 1e6) - 1, disk, remedy);
}

bool buffer_room_fit_snapshot(const buffer_room *room, double *buffer_bytes, error *err) {
    double graph = room->keeps_graph ? GRAPH_PER_EVENT_BYTE : 0;
    double file = room->file_is_in_memory ? 1 : 0;
    const struct {
        const char *name;
        double left, spare;
        double cost; /* of each byte of events */
        const char *remedy;
    } bounds[] = {
        {room->shares_limit ? "the target's memory limit, which we share,"
                            : "the target's memory limit",
         room->target_headroom, spare_under(room->target_limit),
         1 + file + (room->shares_limit ? graph : 0),
         "raise the limit, or take the snapshot while the heap is smaller"},
        {"our own memory limit", room->own_headroom, spare_under(room->own_limit), file + graph,
         "give clrwatch more memory"},
        {"the machine's free memory", room->free_memory, 4 * LEAST_SPARE_BYTES, 1 + file + graph,
         "free some memory, or take the snapshot while the heap is smaller"},
    };
    double typical = fmin(snapshot_typical_bytes(room->heap), *buffer_bytes);
    for (size_t i = 0; i < ARRAY_LEN(bounds); i++) {
        if (bounds[i].cost == 0 || !isfinite(bounds[i].left))
            continue;
        double fits = (bounds[i].left - bounds[i].spare) / bounds[i].cost;
        if (fits < typical)
            return fail(err, ERROR_NO_ROOM,
                        "a snapshot of a heap of %s needs about %s of memory with room to spare, "
                        "and %s leaves %s",
                        format_size(room->heap).text,
                        format_size(typical * bounds[i].cost + bounds[i].spare).text,
                        bounds[i].name, format_size(fmax(bounds[i].left, 0)).text) ||
                   advise(room, fits, bounds[i].remedy, err);
        *buffer_bytes = fmin(*buffer_bytes, fits);
    }
    return true;
}

bool buffer_room_is_ample(const buffer_room *room, double walk_bytes) {
    /* Not fmin, which would pass over a figure that is unknown. */
    return room->heap > 0 && room->own_headroom > AMPLE_WALKS * walk_bytes &&
           room->free_memory > AMPLE_WALKS * walk_bytes;
}

bool buffer_room_fit_trace(const buffer_room *room, double *buffer_bytes, error *err) {
    double left = fmin(room->target_headroom, room->free_memory);
    double spare = spare_under(room->target_limit);
    double fits = (left - spare) * TRACE_SHARE_OF_HEADROOM;
    if (fits < LEAST_TRACE_BUFFER_BYTES)
        return fail(err, ERROR_NO_ROOM,
                    "a trace needs about %s of memory with room to spare, and %s leaves %s",
                    format_size(spare + LEAST_TRACE_BUFFER_BYTES / TRACE_SHARE_OF_HEADROOM).text,
                    left == room->target_headroom ? "the target's memory limit" : "the machine",
                    format_size(fmax(left, 0)).text) ||
               with_remedy(err, "give the target more memory; --no-safety-checks tries anyway");
    *buffer_bytes = fmin(*buffer_bytes, fits);
    return true;
}

static double own_bytes_left(const buffer_room *room) {
    return fmin(room->own_headroom - spare_under(room->own_limit),
                room->free_memory - 4 * LEAST_SPARE_BYTES);
}

/* Under a shared limit the file's pages must fit too, or they would push the target's own out. */
bool buffer_room_fit_count(const buffer_room *room, double dump_bytes, error *err) {
    double share = COUNT_PER_DUMP_BYTE + (room->shares_limit || room->file_is_in_memory ? 1 : 0) +
                   (room->keeps_graph ? GRAPH_PER_DUMP_BYTE : 0);
    double needed = COUNT_EXTRA_BYTES + dump_bytes * share;
    double left = own_bytes_left(room);
    return !(needed > left) ||
           fail(err, ERROR_NO_ROOM, "reading it takes about %s of memory, and %s can be spared%s",
                format_size(needed).text, format_size(fmax(left, 0)).text,
                room->shares_limit ? " under the limit that we share with the target" : "");
}

static bool is_on_disk(const char *folder) {
    int fd = folder && access(folder, W_OK) == 0 ? open(folder, O_PATH | O_CLOEXEC) : -1;
    bool is_usable = fd >= 0 && !dump_folder_is_in_memory(fd);
    file_close(&fd);
    return is_usable;
}

const char *buffer_room_find_disk(void) {
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "."};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (is_on_disk(folders[i]))
            return folders[i];
    return NULL;
}

bool buffer_room_fit_dump_of(const process *other, double dump_bytes, error *err) {
    buffer_room room = measure_beside(other);
    room.keeps_graph = !buffer_room_find_disk();
    return buffer_room_fit_count(&room, dump_bytes, err);
}

bool buffer_room_fit_reading(const buffer_room *room, double dump_bytes, bool has_disk,
                             error *err) {
    error in_memory;
    if (buffer_room_fit_count(room, dump_bytes, &in_memory))
        return true;
    if (!has_disk)
        return fail(err, ERROR_NO_ROOM, "%s; it could do with less if a folder were on a disk",
                    in_memory.cause) ||
               with_remedy(err, "set TMPDIR to a folder on a disk");
    double needed = READING_OWN_BYTES + READING_LEAST_CACHE_BYTES + ROOM_GUARD_LEAST_BYTES +
                    dump_bytes * (PAGE_TABLES_PER_DUMP_BYTE + (room->file_is_in_memory ? 1 : 0));
    double left = fmin(room->own_headroom, room->free_memory - 4 * LEAST_SPARE_BYTES);
    bool is_shared = room->shares_limit && left == room->own_headroom;
    return !(needed > left) ||
           fail(err, ERROR_NO_ROOM,
                "reading it takes at least %s of memory, and %s can be spared%s",
                format_size(needed).text, format_size(fmax(left, 0)).text,
                is_shared ? " under the limit that we share with the target" : "") ||
           with_remedy(err, "%s",
                       room->file_is_in_memory ? "set TMPDIR to a folder on a disk"
                       : is_shared             ? ROOM_GUARD_REMEDY
                                               : "give clrwatch more memory");
}

/* Half, since a service may run beside us, and the dump's pages need room too. */
graph_room buffer_room_for_graph(void) {
    buffer_room room = measure_own_memory(NULL);
    return (graph_room){own_bytes_left(&room) / 2, buffer_room_find_disk()};
}

const char *buffer_room_for_map(double dump_bytes) {
    graph_room room = buffer_room_for_graph();
    return COUNT_EXTRA_BYTES + dump_bytes * COUNT_PER_DUMP_BYTE > room.bytes ? room.folder : NULL;
}

uint32_t buffer_room_mb(double buffer_bytes) {
    return (uint32_t)fmin(fmax(buffer_bytes / MEBIBYTE, 1), MOST_BUFFER_MB);
}
