/* A target whose clocks are not ours, as after a checkpoint and restore. */
#include "rules/watching.h"
#include "serve/serving.h"
#include "targets/commands.h"
#include "targets/reach.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NEW_TIME_NAMESPACE 0x80

/* unshare(1) takes only whole seconds, which never carry a start over into the next tick. */
static const char *offsets;

static bool enter_time_namespace(void) {
    if (unshare(NEW_TIME_NAMESPACE) != 0)
        return false;
    int fd = open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC);
    if (write(fd, offsets, strlen(offsets)) < 0)
        return false;
    return setns(open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC), 0) == 0;
}

static child_options shifted_by(const char *seconds_and_ns) {
    require_root("to make a time namespace");
    if (!exists("/proc/self/timens_offsets"))
        skip("needs a kernel with time namespaces");
    offsets = format("monotonic %s\nboottime %s\n", seconds_and_ns, seconds_and_ns);
    return (child_options){.prepare = enter_time_namespace};
}

static void check_reached(const char *offset) {
    app shop = command_start(dotnet_command(8, "Shop"), shifted_by(offset));
    await_ready(&shop);
    check_collects(&shop);

    child *watcher = WATCH(shop, "--dump-when", "heap > 1MB", MINI);
    EXPECT_EXIT(watcher, DONE);
    CHECK(fabs(unix_seconds(await_event(watcher, "fired", 0)) - (double)time(NULL)) < 180);
    CHECK(seconds_between(await_event(watcher, "attached", 0), await_event(watcher, "fired", 0)) >=
          0);
    check_dumps_in(".", 1);
    EXPECT_EXIT(CLRWATCH("heap", "-p", shop.pid), DONE);
    app_exit(&shop);
}

LIVE_TEST(time_namespace, a_target_whose_clocks_are_ahead_is_reached) {
    check_reached("864000 9999999");
}

LIVE_TEST(time_namespace, a_target_whose_clocks_are_behind_is_reached) {
    check_reached("-5 0");
}

LIVE_TEST(time_namespace, a_targets_start_is_given_by_our_clock) {
    double before = (double)time(NULL);
    app shop = command_start(dotnet_command(8, "Shop"), shifted_by("864000 0"));
    await_ready(&shop);
    service server = SERVE("-p", shop.pid);
    await_served(server, &shop);
    double started = value_of(server, "clrwatch_start_time_seconds", &shop);
    CHECK(started > before - 2 && started < (double)time(NULL) + 2);
    EXPECT_CLEAN_STOP(server.process);
}

LIVE_TEST(time_namespace, we_may_be_the_one_inside) {
    child_options inside = shifted_by("864000 0");
    app shop = app_start((app_options){0});
    child *collector = clrwatch_start(WORDS("collect", "-p", shop.pid, "-o", "-", QUICKLY), inside);
    await_samples(collector, collector->stdout_path, HEAP, 1);
    EXPECT_CLEAN_STOP(collector);
}
