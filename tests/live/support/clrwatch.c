#include "support/clrwatch.h"

#include <stdlib.h>

#include "support/check.h"
#include "support/files.h"
#include "support/scratch.h"

enum {
    NOBODY = 65534
};

const char *clrwatch_binary(void) {
    const char *chosen = getenv("CLRWATCH_TEST_BINARY");
    return chosen ? chosen : CLRWATCH_BINARY;
}

child *clrwatch_start(const char *const *arguments, child_options options) {
    return child_start(concat_words(WORDS(clrwatch_binary()), arguments), options);
}

child *clrwatch_start_unprivileged(const char *const *arguments) {
    require_root("to run clrwatch as another user");
    // The build folder may be closed to other users.
    const char *copy = scratch_path("bin/clrwatch");
    if (!exists(copy)) {
        copy_tree(clrwatch_binary(), copy);
        CHECK(chmod(copy, 0755) == 0);
    }
    return child_start(concat_words(WORDS(copy), arguments), (child_options){.user = NOBODY});
}

const char *clrwatch_peek(const char *const *arguments) {
    const char *script = format("\"$0\" \"$@\"; [ $? != %d ]", SANITIZER_EXIT_CODE);
    return run_tool(concat_words(WORDS("sh", "-c", script, clrwatch_binary()), arguments));
}

bool said(const child *process, const char *phrase) {
    return matches(child_stderr(process), format("^clrwatch: .*%s", phrase));
}

child *expect_exit_at(const char *file, int line, child *process, int code, const char *phrase) {
    waiter waiting = wait_begin(NULL, file, line, "the process ends");
    while (child_running(process))
        wait_more(&waiting);
    if (process->exit_code != code)
        fail_at(file, line, format("process %d should exit with %d", process->pid, code));
    if (phrase && !said(process, phrase))
        fail_at(file, line, format("process %d should say '%s'", process->pid, phrase));
    return process;
}
