/* A library or a program, as its file has it: segments, functions and where its unwind tables are.
 * Addresses are the file's own, before it is loaded. Nothing in the bytes is trusted. */
#pragma once

#include "base/cursor.h"

#define ELF_MAX_FUNCTIONS 4000000

typedef struct {
    uint64_t start, size;
    const char *name; /* in the file's bytes */
    bool is_exported;
} elf_function;

typedef struct {
    span bytes;
    span segments;            /* the program headers */
    span build_id;            /* empty without one */
    uint64_t eh_frame_header; /* 0 without one */
    struct {
        elf_function *items;
        size_t count, capacity;
    } functions;
} elf_file;

/* Borrows the bytes. False unless they are a 64-bit ELF file; it is then empty, and safe to use. */
bool elf_file_open(elf_file *file, span bytes);
/* Adds the functions of its separate file of symbols, if that is of the same build. Borrows it. */
void elf_file_add_symbols(elf_file *file, span bytes);
void elf_file_close(elf_file *file);

/* The loaded bytes from that address on; empty if there are none. */
span elf_file_at(const elf_file *file, uint64_t address);
/* 0 if no segment has that offset. */
uint64_t elf_file_address_of(const elf_file *file, uint64_t offset);

/* Each gives NULL if there is none. Of several names for a function, the first gives the plainest.
 */
const elf_function *elf_file_function_at(const elf_file *file, uint64_t address);
const elf_function *elf_file_export(const elf_file *file, const char *name);
