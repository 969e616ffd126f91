#include "rules/watching.h"
#include "serve/serving.h"
#include "targets/commands.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static app start_busy_shop(const char *name) {
    return app_start((app_options){.alias = name,
                                   .arguments = WORDS("healthy"),
                                   .environment = WORDS("DOTNET_GCgen0size=1000000")});
}

/* Each stays as it is until the test lets it go, so whatever waited for one would never go on. */
LIVE_TEST(serve_faults, one_that_is_frozen_dumping_or_sends_garbage_holds_up_no_other) {
    const char *name = unique_name("Shop");
    const char *slow_dumps = runtime_with_createdump(
        format("touch '%s'\nuntil [ -e '%s' ]; do sleep 0.1; done\nexec \"$0.real\" \"$@\"",
               scratch_path("begun"), scratch_path("go")));
    app dumping = app_start((app_options){.alias = name, .dotnet_root = slow_dumps});
    app frozen = app_start((app_options){.alias = name});
    app frozen_before = app_start((app_options){.alias = name});
    app_freeze(&frozen_before);
    CHECK(symlink(MOCK_BINARY, scratch_path(name)) == 0);
    child *garbage = child_start(WORDS(scratch_path(name)), (child_options){0});
    service server =
        SERVE("-n", name, BY_RUNTIME, "--format", "jsonl", "--dump-when", "rss.anon > 300MB", MINI);
    await_served(server, &frozen);
    app_freeze(&frozen);
    app_do(&dumping, "native 300");
    WAIT_FOR(server.process, exists(scratch_path("begun")));
    WAIT_FOR(garbage, contains(child_stdout(garbage), "session"));

    app healthy = start_busy_shop(name);
    await_progress(server, &healthy, 5);
    WAIT_FOR(server.process, value_of(server, "clrwatch_runtime_up", &frozen) == 0);
    CHECK(isnan(value_of(server, "clrwatch_heap_bytes", &frozen)));
    WAIT_FOR(server.process, value_of(server, "clrwatch_rss_bytes", &frozen) > 0);
    WAIT_FOR(server.process, value_of(server, "clrwatch_rss_bytes", &frozen_before) > 0);
    CHECK(own_value(server, "clrwatch_targets") == 5);

    child_signal(frozen.process, SIGCONT);
    child_signal(frozen_before.process, SIGCONT);
    write_file(scratch_path("go"), "");
    await_served(server, &frozen);
    await_served(server, &frozen_before);
    await_event(server.process, "captured", 0);
    EXPECT_CLEAN_STOP(server.process);
}

static size_t count_descriptors(service server) {
    return count_files(format("/proc/%d/fd/*", server.process->pid));
}

/* Some exit, some are killed, and some are gone before we attach. */
static void come_and_go(service server, const char *name) {
    enum {
        AT_ONCE = 10
    };
    app shops[AT_ONCE];
    for (size_t i = 0; i < AT_ONCE; i++)
        shops[i] = app_start((app_options){.alias = name});
    for (size_t i = 0; i < AT_ONCE; i++) {
        if (i >= 2)
            WAIT_FOR(server.process,
                     said(server.process, format("attached .*pid %s,", shops[i].pid)));
        if (i % 2)
            app_exit(&shops[i]);
        else
            child_signal(shops[i].process, SIGKILL);
        child_wait(shops[i].process);
        close(shops[i].command_fd);
    }
    WAIT_FOR(server.process, own_value(server, "clrwatch_targets") == 0);
}

/* The sanitizer looks for lost memory at the exit. */
static void check_comings_and_goings(int rounds) {
    const char *name = unique_name("Shop");
    service server = SERVE("-n", name, "--counters", "System.Runtime", "--record", "recordings",
                           "--dump-when", "heap > 1GB");
    WAIT_FOR(server.process, said(server.process, "waiting for"));
    // The first scrape opens a descriptor that stays, to count our own.
    CHECK(own_value(server, "clrwatch_targets") == 0);
    size_t at_first = count_descriptors(server);
    for (int round = 0; round < rounds; round++)
        come_and_go(server, name);
    WAIT_FOR(server.process, count_descriptors(server) <= at_first);
    CHECK(count_files("recordings/*") >= (size_t)rounds * 8);
    CHECK(!contains(scrape(server), "pid="));
    EXPECT_CLEAN_STOP(server.process);
}

LIVE_TEST(serve_faults, processes_that_come_and_go_leave_nothing_behind) {
    check_comings_and_goings(1);
}

LIVE_TEST(full_serve_faults, nor_do_a_hundred) {
    check_comings_and_goings(10);
}

static void expect_status(service server, const char *request, const char *status) {
    const char *response = exchange(server.port, request);
    CHECK_MSG(strncmp(response + strnlen(response, strlen("HTTP/1.1 ")), status, 3) == 0,
              "'%.40s' gave '%.200s'", request, response);
}

LIVE_TEST(serve_faults, bad_and_slow_clients_meet_the_limits_and_sampling_goes_on) {
    enum {
        IDLE_CLIENTS = 100
    };
    app shop = start_busy_shop(NULL);
    service server = SERVE("-p", shop.pid, "--dump-when", "heap > 10GB");
    CHECK(equal(fetch(server.port, "/healthz"), "ok\n"));
    expect_status(server, "GET /metrics?x=1 HTTP/1.0\r\n\r\n", "200");
    expect_status(server, "GET /dump HTTP/1.0\r\n\r\n", "404");
    expect_status(server, "POST /metrics HTTP/1.1\r\n\r\n", "405");
    expect_status(server, "\x01\x02 nonsense\r\n\r\n", "400");
    expect_status(server, "GET /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n", "413");
    expect_status(server, format("GET /metrics HTTP/1.1\r\nX: %020000d\r\n\r\n", 0), "431");

    for (int i = 0; i < IDLE_CLIENTS; i++)
        connect_to_port(server.port);
    int slow = connect_to_port(server.port);
    CHECK(send(slow, "GET /met", 8, MSG_NOSIGNAL) == 8);
    await_progress(server, &shop, 3);
    CHECK(own_value(server, "clrwatch_http_connections") <= 64);
    CHECK(contains(read_until_closed(slow), " 408 "));
    CHECK(own_value(server, "clrwatch_http_dropped_connections_total") > IDLE_CLIENTS);
    EXPECT_CLEAN_STOP(server.process);
    CHECK(count_files("*") == 0);
}
