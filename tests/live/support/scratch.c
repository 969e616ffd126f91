#include "support/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/check.h"
#include "support/files.h"

enum {
    MAX_OPEN_FOLDERS = 16
};

// Not under the caller's TMPDIR, since a socket's path must fit in 107 bytes.
static char root[] = "/tmp/clrwatch-test-XXXXXX";
static bool created;

void scratch_create(void) {
    created = mkdtemp(root) != NULL;
    CHECK(created);
    // Open to others, for the tests that change user.
    CHECK(chmod(root, 0755) == 0);
    make_folder(scratch_path("work"), 0755);
    make_folder(scratch_path("target"), 0755);
    make_folder(scratch_path("tmp"), 0755);
    make_folder(scratch_path("logs"), 0700);
    CHECK(chdir(scratch_path("work")) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

void scratch_remove(void) {
    if (created)
        nftw(root, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *scratch_path(const char *relative) {
    return format("%s/%s", root, relative);
}

const char *scratch_id(void) {
    return strrchr(root, '-') + 1;
}
