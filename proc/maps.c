#include "proc/maps.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "proc/root.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_MAPS_BYTES (256U << 20)

/* START-END PERMISSIONS OFFSET DEVICE INODE NAME */
static bool parse_line(char *line, maps_entry *entry) {
    entry->start = strtoull(line, &line, 16);
    entry->end = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
    if (entry->end <= entry->start || strnlen(line, 6) < 6)
        return false;
    entry->is_readable = line[1] == 'r';
    entry->is_writable = line[2] == 'w';
    entry->is_executable = line[3] == 'x';
    entry->is_shared = line[4] == 's';
    entry->offset = strtoull(line + 5, &line, 16);
    line += strspn(line, " ");
    entry->inode = strtoull(line + strcspn(line, " "), &line, 10);
    entry->name = line + strspn(line, " ");
    return true;
}

void maps_parse(char *text, maps_list *list) {
    *list = (maps_list){.text = text};
    while (text) {
        maps_entry entry;
        /* The file is read in pieces, between which a running process may change its mappings. */
        if (parse_line(strsep(&text, "\n"), &entry) &&
            (!list->count || entry.start >= list->items[list->count - 1].end))
            *(maps_entry *)ARRAY_PUSH(list) = entry;
    }
}

bool maps_read(const process *target, maps_list *list) {
    buffer text = {0};
    bool ok = file_read_at(target->folder, "maps", MAX_MAPS_BYTES, &text);
    maps_parse(buffer_release(&text), list);
    return ok && list->count;
}

void maps_free(maps_list *list) {
    free(list->items);
    free(list->text);
    *list = (maps_list){0};
}

const maps_entry *maps_find(const maps_list *list, uint64_t address) {
    size_t below = SORTED_COUNT_UP_TO(list, address);
    return below && address < list->items[below - 1].end ? &list->items[below - 1] : NULL;
}

int maps_open_file(const process *target, int root, const maps_entry *mapping) {
    struct stat status;
    char link[64];
    /* That link also leads to a file that has been deleted, but only root may follow it. */
    snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int path = openat(target->folder, link, O_PATH | O_CLOEXEC);
    if (path < 0)
        path = root_open_path(root, root_inner_path(target, mapping->name), O_PATH);
    bool is_same = path >= 0 && fstat(path, &status) == 0 && status.st_ino == mapping->inode;
    int fd = is_same ? file_reopen_plain(path) : -1;
    file_close(&path);
    return fd;
}
