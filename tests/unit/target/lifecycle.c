/* The end of a launched command, on a clock that is skipped forward. */
#include "target/lifecycle.h"
#include "support/expect.h"
#include "support/folder.h"
#include "support/slow_runtime.h"

TestSuite(lifecycle, .init = folder_enter, .fini = folder_leave, .timeout = 60);

static uv_loop_t loop;
static stream notes;
static int ends;

static void on_ended(void *context) {
    (void)context;
    ends++;
}

static lifecycle *launch_script(char *script) {
    static char *command[] = {"sh", "-c", NULL, NULL};
    command[2] = script;
    loop_init(&loop);
    return lifecycle_start(&loop, &(lifecycle_config){.spec = {TARGET_COMMAND, .command = command},
                                                      .use = {true, true},
                                                      .out = &notes,
                                                      .on_ended = on_ended});
}

static void await_exit(const lifecycle *life) {
    while (lifecycle_command_runs(life))
        uv_run(&loop, UV_RUN_ONCE);
}

static void end(lifecycle *life) {
    while (!ends)
        uv_run(&loop, UV_RUN_ONCE);
    pass_seconds(&loop, 2);
    cr_expect(ends == 1 && lifecycle_get_state(life) == LIFECYCLE_ENDED);
    lifecycle_free(life);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_expect_eq(uv_loop_close(&loop), 0, "a handle is still open");
}

Test(lifecycle, a_command_that_ends_without_a_runtime_is_a_failure) {
    lifecycle *life = launch_script("exit 7");
    await_exit(life);
    pass_seconds(&loop, 0.1);
    cr_expect_eq(lifecycle_failure(life)->code, ERROR_EXITED);
    expect_part(lifecycle_failure(life)->cause, "exited with code 7");
    end(life);
}

Test(lifecycle, a_spared_command_gets_its_time_and_then_sigterm) {
    lifecycle *life = launch_script("exec sleep 600");
    lifecycle_end(life, 0, 300);
    pass_seconds(&loop, 200);
    cr_expect(lifecycle_get_state(life) == LIFECYCLE_RELEASING && lifecycle_command_runs(life));
    pass_seconds(&loop, 101);
    await_exit(life);
    cr_expect(lifecycle_exit_code(life) == 0 && !lifecycle_failure(life)->code);
    end(life);
}

Test(lifecycle, a_signal_cuts_that_time_short) {
    lifecycle *life = launch_script("exec sleep 600");
    lifecycle_end(life, 0, INFINITY);
    pass_seconds(&loop, 1);
    lifecycle_end(life, SIGINT, 0);
    await_exit(life);
    cr_expect_eq(lifecycle_exit_code(life), 0);
    end(life);
}
