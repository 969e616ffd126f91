/* The text formats of /proc and cgroup files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One read from the start of an open file, NUL-terminated. Fails if there is nothing to read. */
bool fields_read(int fd, char *text, size_t size);
bool fields_read_at(int folder, const char *path, char *text, size_t size);

/* What follows `key` at the start of a line, past any blanks. NULL if no line has it. */
const char *fields_find(const char *text, const char *key);

/* NaN if no line has `key`. */
double fields_number(const char *text, const char *key);

typedef struct {
    char state;
    bool kernel_thread, forked_without_exec;
    int parent;
    uint64_t cpu_ticks, user_ticks, page_faults;
    uint64_t start_ticks;
    int exit_status; /* of a zombie, as wait() gives it; 0 without ptrace access; -1 if absent */
} process_stat;

bool fields_parse_stat(const char *text, process_stat *stat);
