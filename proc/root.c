#include "proc/root.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC,
    /* From linux/openat2.h, which musl's toolchain lacks. The call has one number everywhere. */
    SYSCALL_OPENAT2 = 437,
    NO_MAGIC_LINKS = 0x02,
    IN_ROOT = 0x10,
};

int root_open(const process *target) {
    int root = openat(target->folder, "root", FOLDER_FLAGS);
    return root >= 0 ? root : open("/", FOLDER_FLAGS);
}

static bool is_link(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISLNK(status.st_mode);
}

int root_open_path_without_links(int root, const char *path, int flags) {
    char *parts = must_strdup(path);
    char *rest = NULL;
    char *part = strtok_r(parts, "/", &rest);
    int at = openat(root, ".", part ? FOLDER_FLAGS : flags | O_CLOEXEC);
    while (part && at >= 0) {
        char *next = strtok_r(NULL, "/", &rest);
        bool refused = strcmp(part, "..") == 0;
        int inner =
            refused ? -1 : openat(at, part, (next ? FOLDER_FLAGS : flags) | O_NOFOLLOW | O_CLOEXEC);
        if (refused || (inner >= 0 && is_link(inner))) {
            file_close(&inner);
            errno = ELOOP;
        }
        file_close(&at);
        at = inner;
        part = next;
    }
    int cause = errno;
    free(parts);
    errno = cause;
    return at;
}

int root_open_path(int root, const char *path, int flags) {
    struct {
        uint64_t flags, mode, resolve;
    } how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = IN_ROOT | NO_MAGIC_LINKS};
    int fd = (int)syscall(SYSCALL_OPENAT2, root, path, &how, sizeof how);
    /* Older seccomp profiles answer EPERM; EAGAIN is a rename racing with "..". */
    if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        return root_open_path_without_links(root, path, flags);
    return fd;
}

const char *root_inner_path(const process *target, const char *shown) {
    char *root = file_read_link(target->folder, "root");
    size_t length = root ? strlen(root) : 0;
    if (length > 1 && text_starts_with(shown, root)) {
        if (shown[length] == '/')
            shown += length;
        else if (!shown[length])
            shown = "/";
    }
    free(root);
    return shown;
}

static bool may_search(const process *target, int root, const char *path) {
    int folder = root_open_path(root, path, FOLDER_FLAGS);
    struct stat status;
    bool may = folder >= 0 && fstat(folder, &status) == 0 && process_may(target, &status, X_OK);
    file_close(&folder);
    return may;
}

bool root_may_enter(const process *target, int root, const char *path) {
    char *prefix = must_strdup(path);
    bool may = may_search(target, root, "/");
    for (char *slash = strrchr(prefix, '/'); may && slash; slash = strrchr(prefix, '/')) {
        may = may_search(target, root, prefix);
        *slash = '\0';
    }
    free(prefix);
    return may;
}

char *root_temp_folder(const process *target) {
    char *setting = process_getenv(target, "TMPDIR");
    buffer path = {0};
    if (setting && *setting && *setting != '/') {
        char *working = file_read_link(target->folder, "cwd");
        buffer_printf(&path, "%s/", working ? root_inner_path(target, working) : "");
        free(working);
    }
    buffer_add_text(&path, setting && *setting ? setting : "/tmp");
    free(setting);
    while (path.size > 1 && path.data[path.size - 1] == '/')
        buffer_truncate(&path, path.size - 1);
    return buffer_release(&path);
}
