/* The native libraries of a process, read from their files inside its root. */
#pragma once

#include "memory/image/elf_file.h"
#include "proc/maps.h"

typedef struct {
    uint64_t inode;
    char *path, *name; /* as /proc shows it, and its last part */
    span bytes, symbols;
    elf_file elf; /* empty if its file cannot be read, or is no ELF file */
} library;

/* Zero is empty. */
typedef struct {
    library **items;
    size_t count, capacity;
} libraries;

/* It lasts as long as the list. */
const library *libraries_find(libraries *loaded, const process *target, const maps_entry *mapping);
void libraries_free(libraries *loaded);
