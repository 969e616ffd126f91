/* Small helpers over file descriptors. Each leaves the cause of a failure in errno. */
#pragma once

#include "base/buffer.h"

#include <dirent.h>
#include <sys/stat.h>

/* Replaces `out` with the file's first `limit` bytes. */
bool file_read_fd(int fd, size_t limit, buffer *out);
bool file_read_at(int folder, const char *path, size_t limit, buffer *out);

/* Like opendir(), relative to `folder`. */
DIR *file_list_at(int folder, const char *path);

/* Waits if need be, also on a non-blocking descriptor. Returns how much was written. */
size_t file_write_all(int fd, const void *bytes, size_t size);

/* One try to write to a regular file past the page cache, which waits for the disk. The bytes,
 * their size and the file's offset must be aligned. Returns how much was written. */
#define FILE_DIRECT_ALIGNMENT 4096U
size_t file_write_direct(int fd, const void *bytes, size_t size);

/* Free to an ordinary user on its file system; infinite if that has no size of its own. */
double file_free_bytes(int fd);

/* Writes the file out and takes it out of the page cache. `mapped` is our mapping of it, which is
 * shared or has never been written to. From then on, a fault there reads just its own page
 * unless `reads_ahead`. */
void file_drop_pages(int fd, span mapped, bool reads_ahead);

static inline bool file_status_is_same(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Whether both are open on one plain file or pipe. */
bool file_is_same(int fd, int other);

/* False unless both exist. */
bool file_path_is_same(const char *one, const char *other);

/* For reading; -1 for "-" and for all but a plain file, which is then not even opened: opening a
 * FIFO and closing it again would end its writer. */
int file_open_if_plain(const char *path);
/* Opens for reading what an O_PATH descriptor is on, if that is a plain file; else -1. */
int file_reopen_plain(int path);

/* A new file in that folder, for reading and writing, that goes when it is closed; -1 on failure.
 */
int file_open_nameless(const char *folder);

/* All of a file, mapped for reading; empty on failure. The second accepts that too. */
span file_map(int fd);
void file_unmap(span bytes);

/* How many descriptors we may have open. */
int file_most_open(void);

/* Closes `*fd` if it is open and sets it to -1, leaving errno as it was. */
void file_close(int *fd);

/* Where a link points, without the kernel's " (deleted)". The caller frees it; NULL on failure. */
char *file_read_link(int folder, const char *path);

/* A path that reaches whatever `fd` is open on, however long its own path is. */
typedef struct {
    char text[32];
} fd_path;

fd_path file_fd_path(int fd);
