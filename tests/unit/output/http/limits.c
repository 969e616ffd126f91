/* Clients that are slow, silent or many. */
#include "output/http/rig.h"
#include "support/expect.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

TestSuite(http_limits, .init = http_rig_start, .fini = http_rig_stop);

Test(http_limits, a_dripping_request_gets_no_more_time) {
    rig_set_timeout(request_ms, 100);
    rig_client *client = rig_connect();
    rig_send(client, "GET /");
    while (!rig_receive(client)) {
        rig_send(client, "a");
        rig_turn_for(2);
    }
    cr_expect_eq(rig_read_response(client), 408);
    rig_expect_end(client);
    cr_expect(rig_counts().refused == 1 && rig_counts().dropped == 1);
}

Test(http_limits, a_silent_client_is_refused_then_closed) {
    rig_set_timeout(request_ms, 10);
    rig_set_timeout(linger_ms, 10);
    rig_client *client = rig_connect();
    cr_expect_eq(rig_read_response(client), 408);
    rig_await(rig_counts().open == 0);
    cr_expect_eq(rig_counts().dropped, 1);
}

Test(http_limits, the_time_for_a_later_request_runs_from_its_first_byte) {
    rig_client *client = rig_connect();
    rig_await(rig_counts().open == 1);
    rig_set_timeout(request_ms, 1);
    rig_expect_served(client, "/first");
    rig_turn_for(20);
    rig_expect_served(client, "/second");
    rig_send(client, "GET");
    cr_expect_eq(rig_read_response(client), 408);
}

Test(http_limits, an_idle_connection_is_closed_without_a_word) {
    rig_set_timeout(idle_ms, 10);
    rig_client *client = rig_connect();
    rig_expect_served(client, "/");
    rig_expect_end(client);
    cr_expect(rig_counts().open == 0 && rig_counts().dropped == 1);
}

static rig_client *ask_for_big(void) {
    rig_client *client = rig_connect();
    rig_send(client, "GET /big HTTP/1.1\r\n\r\n");
    return client;
}

static void expect_cut_off(rig_client *client) {
    rig_await(!rig_receive(client) && client->ended);
    cr_expect(client->was_reset);
    cr_expect_lt(client->unread.size, RIG_BIG_BYTES);
}

Test(http_limits, a_response_that_is_never_read_is_cut_off) {
    rig_set_timeout(response_ms, 20);
    rig_client *client = ask_for_big();
    rig_await(rig_counts().dropped == 1);
    cr_expect_eq(rig_counts().open, 0);
    expect_cut_off(client);
}

Test(http_limits, requests_wait_while_too_much_is_held) {
    rig_client *first = ask_for_big();
    rig_await(rig_counts().answered == 1);
    rig_client *second = ask_for_big();
    rig_await(rig_counts().open == 2);
    rig_turn_for(20);
    cr_expect_eq(rig_counts().answered, 1);

    cr_expect_eq(rig_read_response(first), 200);
    cr_expect_eq(rig_read_response(second), 200);
    rig_expect_big_body(first);
    rig_expect_big_body(second);
}

Test(http_limits, stalled_clients_give_way) {
    rig_set_timeout(stall_ms, 10);
    rig_client *first = ask_for_big(), *second = ask_for_big();
    rig_await(rig_counts().answered == 2);
    rig_expect_served(rig_connect(), "/metrics");
    cr_expect_eq(rig_counts().dropped, 2);
    expect_cut_off(first);
    expect_cut_off(second);
}

Test(http_limits, any_client_gives_way_to_an_overdue_request) {
    rig_client *holder = ask_for_big(), *waiting = rig_connect();
    rig_await(rig_counts().answered == 1 && rig_counts().open == 2);
    rig_set_timeout(request_ms, 10);
    rig_expect_served(waiting, "/metrics");
    expect_cut_off(holder);
}

Test(http_limits, one_connection_too_many_closes_the_oldest) {
    rig_client *silent[HTTP_MAX_CONNECTIONS + 10];
    for (size_t i = 0; i < HTTP_MAX_CONNECTIONS + 10; i++) {
        silent[i] = rig_connect();
        rig_await(rig_counts().open + rig_counts().dropped == i + 1);
    }
    rig_expect_served(rig_connect(), "/metrics");
    cr_expect_eq(rig_counts().open, HTTP_MAX_CONNECTIONS);
    cr_expect_eq(rig_counts().dropped, 11);
    rig_expect_end(silent[0]);
    rig_expect_end(silent[10]);
    rig_expect_served(silent[11], "/still-here");
}

Test(http_limits, a_request_that_waits_is_not_closed_for_room) {
    rig_client *holder = ask_for_big();
    rig_await(rig_counts().answered == 1);
    rig_client *waiting = rig_connect();
    rig_send(waiting, "GET /metrics HTTP/1.1\r\n\r\n");
    rig_await(rig_counts().open == 2);
    /* By reading, the holder leaves the other as the one that has waited longest. */
    for (; holder->unread.size < RIG_BIG_BYTES / 4; rig_turn())
        rig_receive(holder);
    for (size_t i = 0; i < HTTP_MAX_CONNECTIONS + 10; i++)
        rig_connect();
    cr_expect_eq(rig_read_response(waiting), 200);
}

/* Returns the limit as it was. */
static struct rlimit allow_no_more_descriptors(void) {
    struct rlimit before;
    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &before), 0);
    int lowest_free = open("/dev/null", O_RDONLY | O_CLOEXEC);
    close(lowest_free);
    struct rlimit none_left = {(rlim_t)lowest_free, before.rlim_max};
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &none_left), 0);
    return before;
}

Test(http_limits, without_descriptors_it_sleeps_and_tries_again) {
    rig_client *client = rig_connect();
    struct rlimit before = allow_no_more_descriptors();
    /* A slow machine takes fewer turns, never more. A busy loop would take thousands. */
    size_t turns = 0;
    uv_update_time(&rig.loop);
    for (uint64_t until = uv_now(&rig.loop) + 250; uv_now(&rig.loop) < until; turns++)
        uv_run(&rig.loop, UV_RUN_ONCE);
    setrlimit(RLIMIT_NOFILE, &before);
    cr_expect_lt(turns, 50, "%zu turns", turns);
    cr_expect_eq(rig_counts().open, 0);
    rig_expect_served(client, "/at-last");
}

Test(http_limits, without_descriptors_the_oldest_client_gives_up_its_own) {
    rig_client *old = rig_connect();
    rig_expect_served(old, "/old");
    rig_client *new = rig_connect();
    struct rlimit before = allow_no_more_descriptors();
    rig_expect_served(new, "/new");
    setrlimit(RLIMIT_NOFILE, &before);
    rig_expect_end(old);
}
