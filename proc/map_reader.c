#include "proc/map_reader.h"

#include "base/file.h"
#include "proc/process_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    /* One finds the GC's range and the next confirms it. A third allows for a runtime starting. */
    MAX_PASSES = 3,
    READ_SIZE = 16 << 10,
};

/* The smaps of a process that is ending just stops short, with no error. */
static bool has_memory(const process *target) {
    char sizes[128];
    return fields_read_at(target->folder, "statm", sizes, sizeof sizes) && sizes[0] != '0';
}

static map_outcome read_pass(const process *target, const atomic_bool *cancelled,
                             map_tally *tally) {
    smaps_parser parser = {.on_mapping = map_tally_add, .context = tally};
    char text[READ_SIZE];
    int fd = openat(target->folder, "smaps", O_RDONLY | O_CLOEXEC);
    ssize_t count = -1;
    while (fd >= 0 && !atomic_load(cancelled)) {
        count = read(fd, text, sizeof text);
        if (count > 0)
            smaps_feed(&parser, text, (size_t)count);
        else if (count == 0 || errno != EINTR)
            break;
    }
    int cause = errno;
    /* After an exec the process has memory again, but this descriptor shows none. */
    bool is_whole = count == 0 && pread(fd, text, 1, 0) == 1;
    file_close(&fd);
    if (atomic_load(cancelled) || !has_memory(target))
        return MAP_MISSED;
    smaps_finish(&parser);
    errno = cause;
    return count < 0 ? MAP_UNREADABLE : is_whole ? MAP_TAKEN : MAP_MISSED;
}

map_outcome map_read(const process *target, gc_layout *layout, const atomic_bool *cancelled,
                     memory_map *map) {
    /* First, so that a process which outlives the pass was alive for these too. */
    map->limits = limits_read(target);
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        map_tally tally = {.layout = layout};
        map_outcome outcome = read_pass(target, cancelled, &tally);
        if (outcome != MAP_TAKEN || map_tally_finish(&tally, map))
            return outcome;
    }
    return MAP_MISSED;
}
