#include "proc/leftovers.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "proc/staging_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_TALLIES 8

static atomic_bool is_enabled;
static pthread_mutex_t tallies_lock = PTHREAD_MUTEX_INITIALIZER;
static leftover_tally tallies[MAX_TALLIES];
static size_t tally_count;

void leftovers_enable(void) {
    is_enabled = true;
}

/* There a lock on a folder is not seen by other machines: NFS, SMB, Ceph, FUSE, 9P, Lustre, AFS. */
static bool may_be_shared(int folder) {
    static const uint32_t types[] = {0x6969,     0x517b,     0xff534d42, 0xfe534d42, 0x00c36400,
                                     0x65735546, 0x01021997, 0x0bd00bd0, 0x6b414653};
    struct statfs status;
    bool is_shared = fstatfs(folder, &status) != 0;
    for (size_t i = 0; i < ARRAY_LEN(types) && !is_shared; i++)
        is_shared = (uint32_t)status.f_type == types[i];
    return is_shared;
}

static bool has_our_name(const char *name) {
    if (!text_starts_with(name, STAGING_PREFIX))
        return false;
    const char *token = name + strlen(STAGING_PREFIX);
    size_t length = sizeof(random_token) - 1;
    return strspn(token, "0123456789abcdef") == length && !token[length];
}

/* A lease is refused while the file is open for writing, also in a container that we cannot see.
 * Should a writer come meanwhile, the signal that tells us so is one that is ignored. */
static bool is_being_written(int found) {
    int file = open(file_fd_path(found).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_written = file >= 0 && fcntl(file, F_SETSIG, SIGURG) == 0 &&
                      fcntl(file, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    file_close(&file);
    return is_written;
}

/* An unfinished capture, or a port. A crash dump is named by a pid, and so is neither. */
static bool is_waste(int folder, const char *name, double *bytes) {
    int found = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status = {0};
    bool is_known =
        found >= 0 && fstat(found, &status) == 0 &&
        (S_ISREG(status.st_mode) ? strcmp(name, "partial") == 0 && !is_being_written(found)
                                 : S_ISSOCK(status.st_mode) && strcmp(name, "port") == 0);
    *bytes += (double)status.st_size;
    file_close(&found);
    return is_known;
}

static bool holds_only_waste(int folder, double *bytes) {
    DIR *listing = file_list_at(folder, ".");
    if (!listing)
        return false;
    bool is_all = true;
    for (struct dirent *entry = readdir(listing); entry && is_all; entry = readdir(listing))
        is_all = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
                 is_waste(folder, entry->d_name, bytes);
    closedir(listing);
    return is_all;
}

/* createdump has the folder among its arguments, and a launched command in its environment. */
static void remove_if_left(int parent, const char *name, leftover_tally *tally) {
    staging_dir left = {.parent = fcntl(parent, F_DUPFD_CLOEXEC, 0),
                        .folder =
                            openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    text_copy(left.name, sizeof left.name, name);
    double bytes = 0;
    if (left.folder >= 0 && flock(left.folder, LOCK_EX | LOCK_NB) == 0 &&
        faccessat(parent, name, F_OK, 0) == 0 && holds_only_waste(left.folder, &bytes) &&
        !process_exists_with_argument(name) && !process_exists_with_setting(name)) {
        staging_dir_remove(&left);
        if (faccessat(parent, name, F_OK, 0) != 0) {
            tally->count++;
            tally->bytes += bytes;
        }
    }
    staging_dir_forget(&left);
}

static void keep_tally(int parent, leftover_tally *tally) {
    char *path = file_read_link(AT_FDCWD, file_fd_path(parent).text);
    text_copy(tally->folder, sizeof tally->folder, path ? path : "a folder");
    free(path);
    pthread_mutex_lock(&tallies_lock);
    if (tally_count < MAX_TALLIES)
        tallies[tally_count++] = *tally;
    pthread_mutex_unlock(&tallies_lock);
}

void leftovers_sweep(int parent) {
    DIR *listing = is_enabled && !may_be_shared(parent) ? file_list_at(parent, ".") : NULL;
    if (!listing)
        return;
    leftover_tally tally = {0};
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (has_our_name(entry->d_name))
            remove_if_left(parent, entry->d_name, &tally);
    closedir(listing);
    if (tally.count)
        keep_tally(parent, &tally);
}

bool leftovers_take_tally(leftover_tally *tally) {
    pthread_mutex_lock(&tallies_lock);
    bool has_one = tally_count > 0;
    if (has_one)
        *tally = tallies[--tally_count];
    pthread_mutex_unlock(&tallies_lock);
    return has_one;
}
