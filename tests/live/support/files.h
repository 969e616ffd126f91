/* Files and folders. Strings are in the arena. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* "" if the file is not there yet. */
const char *read_file(const char *path);
void write_file(const char *path, const char *text);
void make_folder(const char *path, mode_t mode);

/* Follows symbolic links, and makes the folders above `to`. */
void copy_tree(const char *from, const char *to);

bool exists(const char *path);
struct stat file_status(const char *path);

/* Shell patterns, in which `*` also matches hidden names. */
size_t count_files(const char *pattern);
const char *first_file(const char *pattern); /* NULL if there is none */

/* NULL if `name` is not on PATH. */
const char *find_program(const char *name);
