#include "capture/pdb_files.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "proc/root.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    int root;
    char *shown_root; /* with which /proc starts the paths of a process in a chroot; may be NULL */
} file_tree;

static int open_plain(const file_tree *tree, const char *path) {
    size_t length = tree->shown_root ? strlen(tree->shown_root) : 0;
    if (length > 1 && text_starts_with(path, tree->shown_root) && path[length] == '/')
        path += length;
    int found = path[0] == '/' ? root_open_path(tree->root, path, O_PATH) : -1;
    int fd = found >= 0 ? file_reopen_plain(found) : -1;
    file_close(&found);
    return fd;
}

/* A copy, since a mapping would fault if a deployment cut the file short. Nothing past the file's
 * size is asked for, so those of /proc, which may block, are never read. */
static void read_file(void *context, const char *path, uint64_t offset, size_t size, buffer *out) {
    struct stat status;
    int fd = open_plain(context, path);
    buffer_truncate(out, 0);
    if (fd >= 0 && fstat(fd, &status) == 0 && offset < (uint64_t)status.st_size && size) {
        uint64_t left = (uint64_t)status.st_size - offset;
        buffer_add_repeated(out, '\0', left < size ? left : size);
        ssize_t count = pread(fd, out->data, out->size, (off_t)offset);
        buffer_truncate(out, count > 0 ? (size_t)count : 0);
    }
    file_close(&fd);
}

static void close_tree(void *context) {
    file_tree *tree = context;
    file_close(&tree->root);
    free(tree->shown_root);
    free(tree);
}

pdb_store *pdb_files_open(const process *target) {
    file_tree *tree = must_alloc(sizeof *tree);
    tree->root = target ? root_open(target) : open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    tree->shown_root = target ? file_read_link(target->folder, "root") : NULL;
    return pdb_store_new((pdb_file_reader){tree, read_file, close_tree});
}
