/* Hanging up after each byte of the short messages. */
#include "mock/trial.h"

#include "ipc/wire/message.h"

enum {
    /* Each takes two of the test's 64 processes. */
    CUTS_FOR_ONE_RUNTIME = 30,
    /* Of the two longer ones: the process's description and the stream's header. */
    EACH_BYTE_UP_TO = 54,
    STRIDE_AFTER_THAT = 11,
    SHORT_REPLY = IPC_HEADER_SIZE + 4,
    REPLY_WITH_ID = IPC_HEADER_SIZE + 8,
};

/* For a command that fails at once, so that many can share a runtime. */
static void check_each_cut_fails(const char *step, const char *const *words, int code) {
    size_t size = 1;
    for (size_t at = 0; at < size;) {
        app real = start_real_runtime(0);
        for (int cuts = 0; at < size && cuts < CUTS_FOR_ONE_RUNTIME; cuts++) {
            rig both = rig_start(&real, format("%s hang-up at=%zu", step, at));
            child *run = clrwatch_start(concat_words(words, WORDS("--diagnostic-port", both.port)),
                                        (child_options){0});
            size = await_fault(&both);
            CHECK(!*child_stdout(EXPECT_EXIT_SAYING(run, code, "hung up")));
            CHECK(count_files("*") == 0);
            at += at < EACH_BYTE_UP_TO ? 1 : STRIDE_AFTER_THAT;
        }
        check_unharmed(&real);
        children_forget();
    }
}

static void try_each_cut(trial model, size_t size) {
    trial trials[IPC_ADVERTISE_SIZE];
    for (size_t at = 0; at < size; at++) {
        trials[at] = model;
        trials[at].fault = format("%s hang-up at=%zu", model.fault, at);
    }
    run_trials(trials, size);
}

LIVE_TEST(full_mock_offsets, advertising) {
    try_each_cut((trial){COLLECT, "advertise", DONE, .traits = BY_PORT}, IPC_ADVERTISE_SIZE);
}

LIVE_TEST(full_mock_offsets, describing_the_process) {
    check_each_cut_fails("info", WORDS("collect"), UNREACHABLE);
}

LIVE_TEST(full_mock_offsets, starting) {
    check_each_cut_fails("start", WORDS("trace", "-o", "cut.nettrace"), UNREACHABLE);
}

LIVE_TEST(full_mock_offsets, the_streams_header) {
    check_each_cut_fails("header", WORDS("trace", "-o", "cut.nettrace"), NO_CAPTURE);
}

LIVE_TEST(full_mock_offsets, stopping) {
    try_each_cut((trial){TRACE, "stop", DONE}, REPLY_WITH_ID);
}

LIVE_TEST(full_mock_offsets, resuming) {
    try_each_cut((trial){COLLECT, "resume", DONE, .traits = BY_PORT | SUSPENDED}, SHORT_REPLY);
}

LIVE_TEST(full_mock_offsets, dumping) {
    check_each_cut_fails("dump", WORDS("dump", "--type", "mini"), NO_CAPTURE);
}

LIVE_TEST(full_mock_offsets, changing_the_perf_map) {
    check_each_cut_fails("perfmap", WORDS("perfmap"), UNREACHABLE);
}
