#include "cli/heap_native.h"

#include "base/file.h"
#include "capture/native_memory.h"
#include "cli/dump_input.h"
#include "cli/messages.h"
#include "cli/oneshot.h"
#include "cli/progress.h"
#include "cli/result_file.h"
#include "memory/image/core.h"
#include "memory/image/process.h"
#include "memory/native/dump_owners.h"
#include "output/native_report.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    native_summary summary;
    bool is_read;
    image *dump;
} native_reading;

static bool check_target(const oneshot *shot, const target *found, error *err) {
    if (!found->visible)
        return fail(err, ERROR_UNREACHABLE,
                    "the process is outside our pid namespace, so its memory cannot be read") ||
               with_remedy(err, "share its pids, or take a dump and read that");
    if (!options_read_memory(shot->chosen))
        return true;
    image *space = process_image_open(&found->process, err);
    bool is_readable = space;
    image_free(space);
    return is_readable;
}

/* On the loop, which has no session to serve; the work is bounded. */
static void read_target(oneshot *shot, target *found) {
    native_reading *reading = shot->context;
    error failure;
    reading->is_read =
        check_target(shot, found, &failure) &&
        native_memory_read(&found->process, found->runtime.major,
                           shot->chosen->watch.captures.options.source != SOURCE_RUNTIME,
                           &reading->summary, &failure);
    oneshot_finish(shot, reading->is_read ? NULL : &failure);
}

/* malloc can be read whatever the runtime is. */
static void analyse_dump(void *context, atomic_int *percent) {
    native_reading *reading = context;
    (void)percent;
    clr_runtime *clr = clr_open(reading->dump, &(error){0});
    reading->summary = native_from_dump(reading->dump, clr);
    clr_close(clr);
}

static bool read_dump(native_reading *reading, const char *path, error *err) {
    if ((strcmp(path, "-") == 0 || access(path, R_OK) == 0) && !dump_input_is_dump(path))
        return fail(err, ERROR_USAGE, "--native needs a process or a dump, and %s is neither",
                    path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        error_set(err, ERROR_IO, "%s", strerror(errno));
    else
        reading->dump = core_open(fd, err);
    file_close(&fd);
    if (!reading->dump) {
        error_add_context(err, "cannot read %s", path);
        return false;
    }
    run_with_progress("reading the dump", analyse_dump, reading);
    image_free(reading->dump);
    return true;
}

int heap_show_native(const options *chosen, bool as_json) {
    native_reading reading = {0};
    error failure;
    int code = 0;
    if (!chosen->input)
        code = oneshot_run(&(oneshot){.chosen = chosen,
                                      .purpose = "memory map",
                                      .context = &reading,
                                      .can_use_memory = true,
                                      .begin = read_target,
                                      .gives_signals_back = true});
    else if (!(reading.is_read = read_dump(&reading, chosen->input, &failure)))
        code = say_error(&failure);
    if (reading.is_read) {
        buffer text = {0};
        (as_json ? native_add_json : native_add_text)(&text, &reading.summary, (size_t)chosen->top);
        int delivered = result_deliver(chosen, &text);
        code = delivered ? delivered : code;
        buffer_free(&text);
    }
    native_summary_free(&reading.summary);
    return code;
}
