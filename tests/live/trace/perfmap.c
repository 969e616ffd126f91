#include "trace/busy.h"

#include <unistd.h>

static void check_names_jitted_code(int runtime) {
    app busy = busy_start(runtime, WORDS("spin"));
    const char *path = format("/tmp/perf-%s.map", busy.pid);
    child *run = EXPECT_EXIT(CLRWATCH("perfmap", "-p", busy.pid), DONE);
    CHECK(equal(child_stdout(run), format("%s\n", path)));
    CHECK(said(run, "DOTNET_EnableWriteXorExecute=0"));
    EXPECT_EXIT(CLRWATCH("perfmap", "-p", busy.pid, "--off"), DONE);
    const char *map = read_file(path);
    unlink(path);
    unlink(format("/tmp/perfinfo-%s.map", busy.pid));
    CHECK(contains(map, "Busy.Program::Main"));
    app_exit(&busy);
}

ON(perfmap, names_jitted_code, 8)
ON(perfmap, names_jitted_code, 10)
ON(full_perfmap, names_jitted_code, 11)
ON(full_perfmap, names_jitted_code, 9)

LIVE_TEST(perfmap, an_older_runtime_is_told_what_to_set) {
    app busy = busy_start(6, WORDS("wait"));
    child *run = EXPECT_EXIT(CLRWATCH("perfmap", "-p", busy.pid), FAILED);
    CHECK(contains(child_stderr(run), "DOTNET_PerfMapEnabled") && !*child_stdout(run));
    app_exit(&busy);
}
