/* Every command, on a target whose cgroup has anything from no room to plenty. */
#include "guest/guest.h"

typedef struct {
    const char *line;
    const char *proof; /* a pattern in what it prints when it has done its job */
} command;

typedef struct {
    const char *leave; /* the guest's function that sets the limit */
    const int *rungs;  /* rising, from the least that the app needs to plenty */
    size_t count;
} ladder;

static const command COMMANDS[] = {
    {"start_tool collect -p $target -o - --duration 1 --refresh-interval 0.2", "System.Runtime"},
    {"start_tool monitor -p $target --duration 1 --refresh-interval 0.2", "assemblies +[0-9]"},
    {"start_tool watch -p $target --duration 1 --refresh-interval 0.2 --dump-when 'heap > 1MB' "
     "--dump-type mini",
     "captured"},
    {"start_tool report -p $target --duration 1 --refresh-interval 0.2", "^Verdict: "},
    {"start_tool serve -p $target --duration 2 --refresh-interval 0.2; "
     "scrape '^clrwatch_assemblies'",
     "^clrwatch_assemblies"},
    {"start_tool trace -p $target --duration 1 --all-threads", "System.Console.ReadLine"},
    {"start_tool heap -p $target --source runtime", "Link"},
    {"start_tool dump -p $target --source runtime", "\\.dmp"},
    {"start_tool heap -p $target", "Link"},
    {"start_tool dump -p $target", "\\.dmp"},
};

enum {
    COMMAND_COUNT = sizeof COMMANDS / sizeof *COMMANDS
};

static void start_tenant(const char *name) {
    guest_begin_case(name);
    GUEST("start_app 10 && ask hold small 4");
}

// It may do less or refuse, but it ends, and the app answers.
static guest_result run_harmlessly(command wanted) {
    guest_result result = guest_try(format("rm -f *.dmp; %s; finish_tool", wanted.line));
    result.output = format("%s%s", result.output, GUEST("cat tool.out tool.err"));
    CHECK_MSG(result.status == DONE || result.status == UNREACHABLE || result.status == NO_CAPTURE,
              "status %d from: %s\n%s", result.status, wanted.line, GUEST("describe_case"));
    GUEST("ask ping");
    return result;
}

// The first session costs a target most. So each command gets a new one, which is still untouched
// at the rung where the command first dares to go ahead.
static void climb(ladder limit, command wanted) {
    start_tenant(wanted.line);
    guest_result result = {0};
    for (size_t i = 0; i < limit.count; i++) {
        remember_screen(format("case: %s %d; %s\n", limit.leave, limit.rungs[i], wanted.line));
        GUEST("%s %d", limit.leave, limit.rungs[i]);
        result = run_harmlessly(wanted);
    }
    CHECK_MSG(result.status == DONE && matches(result.output, wanted.proof) &&
                  !contains(result.output, "no room"),
              "status %d with plenty of room\n%s", result.status, result.output);
    guest_check_app_survived();
}

static void sweep(ladder limit) {
    start_tenant("left alone with the least room");
    GUEST("%s %d", limit.leave, limit.rungs[0]);
    guest_check_app_survived();

    start_tenant("every command with the least room");
    GUEST("%s %d", limit.leave, limit.rungs[0]);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        run_harmlessly(COMMANDS[i]);
    guest_check_app_survived();

    for (size_t i = 0; i < COMMAND_COUNT; i++)
        climb(limit, COMMANDS[i]);
}

GUEST_TEST(full_guest_sweep, no_command_harms_a_target_that_is_short_of_memory) {
    static const int mebibytes[] = {1, 4, 8, 12, 16, 24, 1024};
    sweep((ladder){"leave_memory", mebibytes, sizeof mebibytes / sizeof *mebibytes});
}

GUEST_TEST(full_guest_sweep, no_command_harms_a_target_that_is_short_of_pids) {
    static const int pids[] = {0, 1, 2, 4, 8, 12, 100};
    sweep((ladder){"leave_pids", pids, sizeof pids / sizeof *pids});
}

// Each tick leaves garbage on new pages, until the target's first collection.
GUEST_TEST(full_guest_sweep, a_long_watch_does_not_use_up_the_room_that_it_began_with) {
    static const int mebibytes[] = {12, 24};
    for (size_t i = 0; i < sizeof mebibytes / sizeof *mebibytes; i++) {
        start_tenant(format("800 ticks with %d MiB", mebibytes[i]));
        GUEST("leave_memory %d", mebibytes[i]);
        GUEST("start_tool collect -p $target --duration 40 --refresh-interval 0.05; finish_tool");
        guest_check_app_survived();
    }
}
