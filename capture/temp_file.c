#include "capture/temp_file.h"

#include "base/file.h"
#include "base/format.h"
#include "capture/dump_checks.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static bool cannot_write(const temp_file *draft, error *err) {
    return fail(err, ERROR_IO, "cannot write %s: %s", draft->place.path.data, strerror(errno));
}

bool temp_file_open(temp_file *draft, const char *path, const dump_options *options, error *err) {
    *draft = NO_TEMP_FILE;
    if ((options->folder_to_make && !destination_prepare_folder(options->folder_to_make, err)) ||
        !destination_open(&draft->place, path, options->overwrite, err))
        return false;
    if (staging_dir_create(&draft->hidden, draft->place.folder))
        draft->fd = openat(draft->hidden.folder, TEMP_FILE_NAME,
                           O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return draft->fd >= 0 || cannot_write(draft, err);
}

bool temp_file_check_room(const temp_file *draft, const char *noun, double size,
                          const dump_options *options, bool *over_cap, error *err) {
    *over_cap = size >= options->most_bytes;
    if (*over_cap)
        return fail(err, ERROR_OVER_CAP, "a %s of about %s would pass --max-dump-bytes: %s is left",
                    noun, format_size(size).text, format_size(options->most_bytes).text) ||
               with_remedy(err, "raise it");
    double wanted = size + fmax(size / 10, DUMP_SPARE_BYTES);
    double free_bytes = file_free_bytes(draft->fd);
    return options->skip_room_checks || free_bytes >= wanted ||
           fail(err, ERROR_NO_ROOM,
                "not enough disk space in %s: %s is free, and the %s needs about %s with "
                "room to spare",
                draft->place.folder_path, format_size(free_bytes).text, noun,
                format_size(wanted).text) ||
           with_remedy(err, "choose a folder on a disk with room; --no-safety-checks tries anyway");
}

raw_tee_config temp_file_tee(const temp_file *draft, const char *path, const dump_options *options,
                             int fd, const char *name) {
    return (raw_tee_config){.fd = path ? draft->fd : fd,
                            .name = path ? path : name,
                            .most_bytes = path ? options->most_bytes : INFINITY};
}

bool temp_file_publish(temp_file *draft, error *err) {
    /* A network file system may report a full disk only at a close. */
    int copy = fcntl(draft->fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && close(copy) != 0)
        return cannot_write(draft, err);
    return destination_publish(&draft->place, &draft->hidden, TEMP_FILE_NAME, draft->fd, err);
}

void temp_file_conclude(temp_file *draft, char **path, error *err) {
    if (!err->code && *path && temp_file_publish(draft, err)) {
        free(*path);
        *path = buffer_release(&draft->place.path);
    }
    temp_file_close(draft);
}

void temp_file_close(temp_file *draft) {
    file_close(&draft->fd);
    staging_dir_remove(&draft->hidden);
    destination_close(&draft->place);
}
