#include "base/file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool file_read_fd(int fd, size_t limit, buffer *out) {
    char chunk[4096];
    buffer_truncate(out, 0);
    while (out->size < limit) {
        ssize_t count = pread(fd, chunk, sizeof chunk, (off_t)out->size);
        if (count < 0 && errno != EINTR)
            return false;
        if (count == 0)
            break;
        if (count > 0)
            buffer_add(out, chunk, (size_t)count);
    }
    buffer_truncate(out, limit);
    return true;
}

bool file_read_at(int folder, const char *path, size_t limit, buffer *out) {
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = fd >= 0 && file_read_fd(fd, limit, out);
    file_close(&fd);
    return ok;
}

DIR *file_list_at(int folder, const char *path) {
    int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        file_close(&fd);
    return listing;
}

size_t file_write_all(int fd, const void *bytes, size_t size) {
    size_t written = 0;
    while (written < size) {
        ssize_t count = write(fd, (const char *)bytes + written, size - written);
        if (count >= 0)
            written += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    return written;
}

size_t file_write_direct(int fd, const void *bytes, size_t size) {
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fcntl(fd, F_SETFL, flags | O_DIRECT) != 0)
        return 0;
    ssize_t count = write(fd, bytes, size);
    fcntl(fd, F_SETFL, flags);
    return count > 0 ? (size_t)count : 0;
}

double file_free_bytes(int fd) {
    struct statvfs disk;
    return fstatvfs(fd, &disk) == 0 && disk.f_blocks > 0
               ? (double)disk.f_bavail * (double)disk.f_frsize
               : INFINITY;
}

/* The kernel keeps a page that is mapped or dirty. */
void file_drop_pages(int fd, span mapped, bool reads_ahead) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): to drop the const
    void *start = (void *)(uintptr_t)mapped.data;
    madvise(start, mapped.size, reads_ahead ? MADV_NORMAL : MADV_RANDOM);
    madvise(start, mapped.size, MADV_DONTNEED);
    fdatasync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

bool file_is_same(int fd, int other) {
    struct stat one;
    struct stat two;
    return fstat(fd, &one) == 0 && fstat(other, &two) == 0 && file_status_is_same(&one, &two) &&
           (S_ISREG(one.st_mode) || S_ISFIFO(one.st_mode));
}

int file_most_open(void) {
    struct rlimit limit;
    bool is_known = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < INT_MAX;
    return is_known ? (int)limit.rlim_cur : INT_MAX;
}

void file_close(int *fd) {
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

char *file_read_link(int folder, const char *path) {
    static const char deleted[] = " (deleted)";
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder, path, target, sizeof target - 1);
    if (length < 0)
        return NULL;
    target[length] = '\0';
    if (text_ends_with(target, deleted))
        target[(size_t)length - strlen(deleted)] = '\0';
    return must_strdup(target);
}

fd_path file_fd_path(int fd) {
    fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

bool file_path_is_same(const char *one, const char *other) {
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 &&
           file_status_is_same(&first, &second);
}

int file_open_if_plain(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
               : -1;
}

int file_reopen_plain(int path) {
    struct stat status;
    return path >= 0 && fstat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? open(file_fd_path(path).text, O_RDONLY | O_CLOEXEC)
               : -1;
}

span file_map(int fd) {
    struct stat status;
    size_t size = fd >= 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *start =
        size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, fd, 0) : MAP_FAILED;
    return start == MAP_FAILED ? (span){0} : (span){start, size};
}

void file_unmap(span bytes) {
    if (bytes.size)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): only to take the const off
        munmap((void *)(uintptr_t)bytes.data, bytes.size);
}

/* Not O_TMPFILE, which a container's overlay file system lacks before Linux 6.10. */
int file_open_nameless(const char *folder) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/.clrwatch-nameless-XXXXXX", folder) >= PATH_MAX)
        return -1;
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}
