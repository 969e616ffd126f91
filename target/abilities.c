#include "target/abilities.h"

#include "base/file.h"
#include "base/text.h"
#include "proc/root.h"
#include "proc/runtime_files.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    FIRST_MAJOR_WITH_PERF_MAP = 8,
    FIRST_MAJOR_WITH_TOOL_PATH = 11,
    /* The main thread, and the one that serves the diagnostics socket. */
    THREADS_WHILE_HELD = 2,
};

bool runtime_is_native_aot(const target *found) {
    runtime_files files;
    if (!found->visible)
        return false;
    runtime_files_read(&found->process, &files);
    return files.is_native_aot;
}

/* NativeAOT gives the same answer before its start as after, but makes its finalizer's thread only
 * once it has been let go. */
bool runtime_has_started(const target *found, const runtime_info *info) {
    char status[8192];
    return info->has_started ||
           (runtime_is_native_aot(found) &&
            fields_read_at(found->process.folder, "status", status, sizeof status) &&
            fields_number(status, "Threads:") > THREADS_WHILE_HELD);
}

static bool writes_dumps(const process *app) {
    char *value = process_getenv(app, "DOTNET_DbgEnableMiniDump");
    if (!value)
        value = process_getenv(app, "COMPlus_DbgEnableMiniDump");
    bool is_on = value && strtoul(value, NULL, 10) != 0;
    free(value);
    return is_on;
}

static void add_createdump_path(buffer *path, const target *found) {
    const process *app = &found->process;
    char *folder = found->runtime.major >= FIRST_MAJOR_WITH_TOOL_PATH
                       ? process_getenv(app, "DOTNET_DbgCreateDumpToolPath")
                       : NULL;
    char *program = file_read_link(app->folder, "exe");
    const char *inner = program ? root_inner_path(app, program) : "";
    if (folder && *folder)
        buffer_printf(path, "%s/createdump", folder);
    else
        buffer_printf(path, "%.*screatedump", (int)(text_basename(inner) - inner), inner);
    free(program);
    free(folder);
}

static bool may_run(const process *app, const char *path) {
    int root = root_open(app);
    int file = root_open_path(root, path, O_PATH);
    struct stat status;
    bool may = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
               process_may(app, &status, X_OK);
    file_close(&file);
    file_close(&root);
    return may;
}

/* Without either of the two, the runtime refuses and gives no reason. */
static bool check_native_dump(const target *found, error *err) {
    buffer path = {0};
    add_createdump_path(&path, found);
    bool is_on = writes_dumps(&found->process);
    bool has_program = may_run(&found->process, path.data);
    if (!is_on || !has_program) {
        error_set(err, ERROR_CANNOT_CAPTURE, "this NativeAOT app cannot write a dump: %s%s%s%s",
                  is_on ? "" : "it was started without DOTNET_DbgEnableMiniDump=1",
                  is_on || has_program ? "" : ", and ", has_program ? "" : "it cannot run ",
                  has_program ? "" : path.data);
        error_set_remedy(err, "it needs that version of .NET's createdump beside it, and "
                              "DOTNET_DbgEnableMiniDump=1 from its start");
    }
    buffer_free(&path);
    return is_on && has_program;
}

static bool check_native_aot(const target *found, runtime_ability wanted, error *err) {
    static const struct {
        error_code code;
        const char *lack, *remedy;
    } lacks[] = {
        [ABILITY_SMALL_DUMP] = {ERROR_CANNOT_CAPTURE, "can write only full dumps",
                                "leave the dump's type at its default"},
        [ABILITY_HEAP_WALK] = {ERROR_CANNOT_CAPTURE, "names no types in a snapshot of its heap",
                               "'clrwatch report' still tells whether it leaks; to see what, take "
                               "a dump, or run a build without PublishAot"},
        [ABILITY_CPU_SAMPLES] = {ERROR_CANNOT_CAPTURE, "gives no samples of its managed code",
                                 "'perf record -g' can profile it; --profile gc works here"},
        [ABILITY_ALLOCATION_SAMPLES] = {ERROR_CANNOT_CAPTURE,
                                        "names neither the types nor the methods of its "
                                        "allocations",
                                        "the vital 'alloc' gives their rate, and --profile gc "
                                        "their cost"},
        [ABILITY_PERF_MAP] = {ERROR_UNSUPPORTED, "has no jitted code, and so no perf map",
                              "perf takes the names from the app's own symbols, in its .dbg file"},
    };
    if (wanted == ABILITY_FULL_DUMP)
        return check_native_dump(found, err);
    return fail(err, lacks[wanted].code, "a NativeAOT app %s", lacks[wanted].lack) ||
           with_remedy(err, "%s", lacks[wanted].remedy);
}

static bool check_perf_map(const runtime_info *runtime, error *err) {
    if (runtime->major < FIRST_MAJOR_WITH_PERF_MAP)
        return fail(err, ERROR_UNSUPPORTED,
                    "a runtime before .NET 8 cannot change its perf map while it runs") ||
               with_remedy(err, "start the process with DOTNET_PerfMapEnabled=3, or on .NET 5 and "
                                "before with COMPlus_PerfMapEnabled=1");
    /* The command walks the runtime's code heaps, which it has not made yet. */
    return runtime->has_started || fail(err, ERROR_UNSUPPORTED, "the runtime is still starting") ||
           with_remedy(err, "try again, or start the process with DOTNET_PerfMapEnabled=3");
}

bool runtime_check_ability(const target *found, runtime_ability wanted, error *err) {
    if (runtime_is_native_aot(found))
        return check_native_aot(found, wanted, err);
    return wanted != ABILITY_PERF_MAP || check_perf_map(&found->runtime, err);
}
