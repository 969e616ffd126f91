#include "proc/staging_dir.h"

#include "base/file.h"
#include "base/random.h"
#include "proc/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define MAX_TRIES 4

static bool is_dot_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

static bool is_empty(int folder) {
    DIR *listing = file_list_at(folder, ".");
    if (!listing)
        return false;
    const struct dirent *entry = readdir(listing);
    while (entry && is_dot_entry(entry))
        entry = readdir(listing);
    bool empty = !entry;
    closedir(listing);
    return empty;
}

/* The lock tells other runs that we are alive. Until we have it, one of them may sweep the folder.
 */
static bool lock(const staging_dir *made, int parent) {
    return (flock(made->folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
           faccessat(parent, made->name, F_OK, 0) == 0;
}

static bool try_to_create(staging_dir *made, int parent) {
    *made = NO_STAGING_DIR;
    snprintf(made->name, sizeof made->name, STAGING_PREFIX "%s", random_token_new().text);
    if (mkdirat(parent, made->name, 0700) != 0)
        return false;
    made->folder = openat(parent, made->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    /* Whoever can write to the parent could have put another folder in its place. */
    if (made->folder < 0 || !lock(made, parent) || !is_empty(made->folder)) {
        file_close(&made->folder);
        unlinkat(parent, made->name, AT_REMOVEDIR);
        errno = EBUSY;
        return false;
    }
    made->parent = fcntl(parent, F_DUPFD_CLOEXEC, 0);
    return true;
}

bool staging_dir_create(staging_dir *made, int parent) {
    leftovers_sweep(parent);
    for (int tries = 1; !try_to_create(made, parent); tries++)
        if (errno != EBUSY || tries == MAX_TRIES)
            return false;
    return true;
}

bool staging_dir_lend(const staging_dir *made, const process *user) {
    return user->uid == geteuid() || fchown(made->folder, user->uid, user->groups[0]) == 0;
}

/* Once it is ours and closed to others, only root can swap what is in it. */
static bool take_back(const staging_dir *made) {
    struct stat status;
    if (fstat(made->folder, &status) != 0)
        return false;
    if (status.st_uid == geteuid())
        return true;
    return fchown(made->folder, geteuid(), getegid()) == 0 && fchmod(made->folder, 0700) == 0;
}

int staging_dir_open_file(const staging_dir *made, const char *name, uid_t owner) {
    /* Some file systems give every file to one user, and refuse to change that. */
    bool keeps_owners = take_back(made);
    /* Looked at before it is opened, and through one descriptor: root in a container can still
     * put a device in its place. */
    int found = openat(made->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    bool is_theirs = found >= 0 && fstat(found, &status) == 0 && S_ISREG(status.st_mode) &&
                     status.st_nlink == 1 && (!keeps_owners || status.st_uid == owner);
    int file = is_theirs ? open(file_fd_path(found).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    file_close(&found);
    return file;
}

void staging_dir_forget(staging_dir *made) {
    file_close(&made->folder);
    file_close(&made->parent);
}

void staging_dir_remove(staging_dir *made) {
    if (made->folder < 0)
        return;
    take_back(made);
    DIR *listing = file_list_at(made->folder, ".");
    for (struct dirent *entry = listing ? readdir(listing) : NULL; entry; entry = readdir(listing))
        if (!is_dot_entry(entry))
            unlinkat(made->folder, entry->d_name, 0);
    if (listing)
        closedir(listing);
    unlinkat(made->parent, made->name, AT_REMOVEDIR);
    staging_dir_forget(made);
}
