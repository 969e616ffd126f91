/* Faults in connecting, and in the reply to each command. */
#include "mock/trial.h"
#include "rules/watching.h"

#define FOREIGN "not in the diagnostics protocol"

LIVE_TEST(full_mock_replies, describing_the_process) {
    static const trial trials[] = {
        {COLLECT, "connect stall", UNREACHABLE, "no answer within 5 s"},
        {DUMP, "info stall at=0", UNREACHABLE, "no answer within 5 s"},
        {TRACE, "info stall", UNREACHABLE, "within 5 s"},
        {HEAP_WALK, "info drip", UNREACHABLE, "within 5 s"},
        {WATCH_GATE, "connect hang-up", UNREACHABLE, "hung up"},
        {COLLECT, "info size by=1", UNREACHABLE, "hung up after"},
        {COLLECT, "info size by=-1", UNREACHABLE, "cut short"},
        {COLLECT, "info string by=1", UNREACHABLE, "cut short"},
        {COLLECT, "info string by=-1", UNREACHABLE, "cut short"},
        {COLLECT, "info noise at=0", UNREACHABLE, FOREIGN},
        {COLLECT, "info refuse", UNREACHABLE, "refused to describe"},
        {COLLECT, "info trickle always", DONE, .runtime = 3},
        {COLLECT, "info trickle always", DONE, .runtime = 5},
        {COLLECT, "info hang-up skip=1", UNREACHABLE, "hung up", .runtime = 5},
    };
    run_trials(trials, ARRAY_LEN(trials));
}

LIVE_TEST(full_mock_replies, starting_counters) {
    static const trial trials[] = {
        {COLLECT, "start stall at=0", UNREACHABLE, "no answer within 5 s"},
        {COLLECT, "start drip", UNREACHABLE, "within 5 s"},
        {COLLECT_ALL, "start stall", UNREACHABLE, "within 5 s"},
        {COLLECT_ALL, "start hang-up skip=1", UNREACHABLE, "hung up"},
        {COLLECT_ALL, "start trickle always", DONE},
        {COLLECT, "start size by=4", DONE, "not a nettrace stream.*trying again"},
        {COLLECT, "start size by=-4", UNREACHABLE, "no session id"},
        {COLLECT, "start size by=-9", UNREACHABLE, FOREIGN},
        {COLLECT, "start refuse", UNREACHABLE, "refused a trace session"},
        {WATCH_GATE, "start hang-up", UNREACHABLE, "hung up"},
        {WATCH_GATE, "start trickle", GATE_FIRED},
        {SERVE_ONE, "start trickle", DONE},
    };
    run_trials(trials, ARRAY_LEN(trials));
}

LIVE_TEST(full_mock_replies, starting_a_capture) {
    static const trial trials[] = {
        {HEAP_WALK, "start stall", UNREACHABLE, "within 5 s"},
        {HEAP_WALK, "start stall walk", NO_CAPTURE, "interrupted", STOPPED},
        {HEAP_WALK, "start drip walk mute", NO_CAPTURE, "interrupted", STOPPED},
        {TRACE, "start drip", NO_CAPTURE, "nothing for 5 s", STOPPED},
        {HEAP_WALK, "start hang-up", UNREACHABLE, "hung up"},
        {HEAP_WALK, "start hang-up walk", NO_CAPTURE, "hung up"},
        {HEAP_WALK, "start size by=4 walk", NO_CAPTURE, "not a nettrace stream"},
        {HEAP_WALK, "start size by=-4 walk", NO_CAPTURE, "no session id"},
        {HEAP_WALK, "start refuse walk", NO_CAPTURE, "refused a trace session"},
        {TRACE, "start size by=-4", UNREACHABLE, "no session id"},
        {TRACE, "start refuse", UNREACHABLE, "refused a trace session"},
        {TRACE, "start trickle", DONE},
    };
    run_trials(trials, ARRAY_LEN(trials));
}

LIVE_TEST(full_mock_replies, stopping) {
    static const trial trials[] = {
        {TRACE, "stop refuse", DONE, "did not end the stream.*refused", CUT},
        {HEAP_WALK, "stop lose walk", NO_CAPTURE, "did not end the stream"},
        {COLLECT_ALL, "stop stall mute", DONE, NULL, STOPPED_FIRST},
        {COLLECT, "stop drip", DONE, NULL, STOPPED_FIRST},
        {COLLECT, "stop lose", DONE, NULL, STOPPED_FIRST},
        {COLLECT, "stop size by=4", DONE, NULL, STOPPED_FIRST},
        {SERVE_ONE, "stop stall", DONE, NULL, STOPPED_FIRST},
        {TRACE, "stop stall", DONE},
        {TRACE, "stop drip", DONE},
        {TRACE, "stop size by=-9", DONE},
        {TRACE, "stop trickle", DONE},
        {HEAP_WALK, "stop stall", DONE},
        {HEAP_WALK, "stop hang-up walk", DONE},
    };
    run_trials(trials, ARRAY_LEN(trials));
}

/* A dump that is whole is kept, though no answer says so. */
LIVE_TEST(full_mock_replies, dumping) {
    static const trial trials[] = {
        {DUMP, "dump stall", DONE},
        {DUMP, "dump drip", DONE, "cannot be cancelled", STOPPED},
        /* Each poll that finds the mock runnable adds a second to the 10. */
        {DUMP, "connect stall skip=1", NO_CAPTURE, "not answered for 1[0-9] s"},
        {DUMP, "dump size by=4", NO_CAPTURE, "hung up after 24 bytes"},
        {DUMP, "dump size by=-4", DONE},
        {DUMP, "dump size by=-5", NO_CAPTURE, FOREIGN},
        {DUMP, "dump lose", NO_CAPTURE, "hung up without an answer"},
        {DUMP, "dump refuse", NO_CAPTURE, "could not write the dump"},
        {DUMP, "dump trickle", DONE},
        {WATCH_DUMP, "dump hang-up always", NO_CAPTURE, "hung up"},
        {WATCH_DUMP, "dump trickle", DONE},
    };
    run_trials(trials, ARRAY_LEN(trials));
}

LIVE_TEST(full_mock_replies, changing_the_perf_map) {
    static const trial trials[] = {
        {PERFMAP, "perfmap stall", UNREACHABLE, "within 5 s"},
        {PERFMAP, "perfmap drip", UNREACHABLE, "within 5 s"},
        {PERFMAP, "perfmap size by=4", UNREACHABLE, "hung up after 24 bytes"},
        {PERFMAP, "perfmap size by=-5", UNREACHABLE, FOREIGN},
        {PERFMAP, "perfmap noise at=0", UNREACHABLE, FOREIGN},
        {PERFMAP, "perfmap refuse", FAILED, "refused"},
        {PERFMAP, "perfmap trickle", DONE},
    };
    run_trials(trials, ARRAY_LEN(trials));
}

/* A runtime connects again, so one bad connection costs nothing. */
LIVE_TEST(full_mock_replies, on_a_diagnostic_port) {
    static const trial trials[] = {
        {COLLECT, "advertise stall", DONE, NULL, BY_PORT},
        {COLLECT, "advertise drip at=0", DONE, NULL, BY_PORT},
        {COLLECT, "info stall always", UNREACHABLE, "within 5 s", BY_PORT},
        {COLLECT, "info hang-up always", UNREACHABLE, "hung up", BY_PORT},
        {COLLECT, "advertise noise at=0", DONE, NULL, BY_PORT},
        {COLLECT, "advertise stall always", DONE, NULL, BY_PORT | STOPPED},
        {DUMP, "advertise stall always", NO_CAPTURE, "stopped before", BY_PORT | STOPPED},
        {COLLECT, "connect hang-up", DONE, NULL, BY_PORT},
        {COLLECT, "resume stall", DONE, NULL, BY_PORT | SUSPENDED},
        {COLLECT, "resume drip", DONE, NULL, BY_PORT | SUSPENDED},
        {COLLECT, "resume size by=4", DONE, NULL, BY_PORT | SUSPENDED},
        {COLLECT, "resume trickle", DONE, NULL, BY_PORT | SUSPENDED},
        {COLLECT, "info size by=-1", DONE, NULL, BY_PORT | SUSPENDED},
    };
    run_trials(trials, ARRAY_LEN(trials));
}
