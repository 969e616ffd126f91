/* /proc/PID/maps, with each mapping's file. */
#pragma once

#include "proc/process.h"

typedef struct {
    uint64_t start, end, offset, inode;
    bool is_readable, is_writable, is_executable, is_shared;
    const char *name; /* a path as /proc shows it, a name such as [heap], or empty */
} maps_entry;

typedef struct {
    maps_entry *items; /* by address */
    size_t count, capacity;
    char *text; /* that the names lie in */
} maps_list;

/* Free the list either way. */
bool maps_read(const process *target, maps_list *list);
/* Takes the text. */
void maps_parse(char *text, maps_list *list);
void maps_free(maps_list *list);

/* NULL if nothing is mapped there. */
const maps_entry *maps_find(const maps_list *list, uint64_t address);
/* The very file that is mapped, for reading; else -1. `root` is the process's. */
int maps_open_file(const process *target, int root, const maps_entry *mapping);
