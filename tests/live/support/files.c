#include "support/files.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/arena.h"
#include "support/check.h"

// Files in /proc report a size of 0.
enum {
    PROC_FILE_BYTES = 8192
};

const char *read_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return "";
    struct stat status;
    size_t capacity = PROC_FILE_BYTES + (fstat(fd, &status) == 0 ? (size_t)status.st_size : 0);
    char *text = arena_alloc(capacity + 1);
    size_t size = 0;
    for (ssize_t got; (got = read(fd, text + size, capacity - size)) > 0;)
        size += (size_t)got;
    close(fd);
    return text;
}

void write_file(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    CHECK_MSG(fd >= 0, "cannot create %s", path);
    CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    close(fd);
}

void make_folder(const char *path, mode_t mode) {
    CHECK_MSG(mkdir(path, mode) == 0 && chmod(path, mode) == 0, "cannot make %s", path);
}

void copy_tree(const char *from, const char *to) {
    run_tool(WORDS("mkdir", "-p", dirname(format("%s", to))));
    run_tool(WORDS("cp", "-RL", from, to));
}

bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

struct stat file_status(const char *path) {
    struct stat status;
    CHECK_MSG(stat(path, &status) == 0, "%s is missing", path);
    return status;
}

static size_t find_files(const char *pattern, const char **first) {
    glob_t found = {0};
    size_t count = 0;
    *first = NULL;
    (void)glob(pattern, GLOB_PERIOD, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (matches(found.gl_pathv[i], "(^|/)\\.\\.?$"))
            continue;
        if (count++ == 0)
            *first = format("%s", found.gl_pathv[i]);
    }
    globfree(&found);
    return count;
}

size_t count_files(const char *pattern) {
    const char *first;
    return find_files(pattern, &first);
}

const char *first_file(const char *pattern) {
    const char *first;
    find_files(pattern, &first);
    return first;
}

const char *find_program(const char *name) {
    const char *search_path = getenv("PATH");
    char *folders = format("%s", search_path ? search_path : "/usr/bin:/bin");
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        const char *path = format("%s/%s", folder, name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}
