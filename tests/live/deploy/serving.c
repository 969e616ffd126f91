#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "deploy/node.h"
#include "rules/mounts.h"
#include "serve/serving.h"

static const char LOOPBACK[] = "127.0.0.1";
// Stands for the pod's address: only a server on every interface answers there.
static const char POD_ADDRESS[] = "127.0.0.2";

// The whole response, or "" while nothing listens.
static const char *fetch_from(const char *host, const char *port, const char *path) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10))};
    CHECK(inet_pton(AF_INET, host, &address.sin_addr) == 1);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        dprintf(fd, "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", path, host) > 0)
        return read_until_closed(fd);
    close(fd);
    return "";
}

static bool serves(const char *host, deployment wanted, const char *pattern) {
    return matches(fetch_from(host, wanted.port, "/metrics"), pattern);
}

static child *start_serving(pid_t pids, deployment wanted, const char *host) {
    child *server = image_start(pids, wanted, wanted.arguments);
    WAIT_FOR(server, serves(host, wanted, "^clrwatch_heap_bytes\\{.*name=\"Shop\""));
    return server;
}

static node start_node_short_of_memory(void) {
    pretend_cgroup(100e9, 90e9);
    return node_start();
}

static void await_dump(child *server, deployment wanted, const char *host) {
    WAIT_FOR(server, serves(host, wanted,
                            "^clrwatch_captures_total\\{.*kind=\"dump\",outcome=\"captured\"} 1$"));
    check_dumps_in(volume_folder(), 1);
}

static void check_probe(const char *manifest, deployment wanted) {
    const char *path = example_value(manifest, "httpGet:\n              path: ");
    WAIT_UNTIL(matches(fetch_from(POD_ADDRESS, wanted.port, path), "^HTTP/1.1 200 "));
    CHECK(equal(example_value(manifest, "prometheus.io/port: "), format("\"%s\"", wanted.port)));
}

LIVE_TEST(deploy, the_image_serves_as_it_is) {
    node machine = node_start();
    pod_start_shop(machine, NULL);
    child *server = start_serving(machine.pod_pids, dockerfile(), POD_ADDRESS);
    EXPECT_CLEAN_STOP(server);
}

LIVE_TEST(deploy, the_sidecar_dumps_and_serves_every_metric_that_the_alerts_name) {
    node machine = start_node_short_of_memory();
    deployment wanted = sidecar();
    app shop = pod_start_shop(machine, &wanted);
    child *server = start_serving(machine.pod_pids, wanted, POD_ADDRESS);
    check_probe("sidecar.yaml", wanted);
    await_dump(server, wanted, POD_ADDRESS);

    // The live heap is known only after a full collection that clrwatch heard of.
    WAIT_FOR(server, equal(app_ask(&shop, "collect"), "ok") &&
                         serves(POD_ADDRESS, wanted, "^clrwatch_heap_live_bytes"));
    const char *rules = read_file(example_path("alerts.yaml"));
    CHECK(contains(rules, "clrwatch_"));
    for (const char *at = strstr(rules, "clrwatch_"); at; at = strstr(at + 1, "clrwatch_")) {
        const char *sample =
            format("^%.*s[{ ]", (int)strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_"), at);
        WAIT_FOR(server, serves(POD_ADDRESS, wanted, sample));
    }
    EXPECT_CLEAN_STOP(server);
}

LIVE_TEST(deploy, the_daemonset_serves_and_dumps) {
    node machine = start_node_short_of_memory();
    pod_start_shop(machine, NULL);
    deployment wanted = daemonset();
    child *server = start_serving(machine.host_pids, wanted, POD_ADDRESS);
    check_probe("daemonset.yaml", wanted);
    await_dump(server, wanted, POD_ADDRESS);
    EXPECT_CLEAN_STOP(server);
}

LIVE_TEST(deploy, the_unit_serves_on_loopback_only_and_dumps) {
    node machine = start_node_short_of_memory();
    pod_start_shop(machine, NULL);
    deployment wanted = systemd_unit();
    child *server = start_serving(machine.host_pids, wanted, LOOPBACK);
    CHECK(!*fetch_from(POD_ADDRESS, wanted.port, "/metrics"));
    await_dump(server, wanted, LOOPBACK);
    EXPECT_CLEAN_STOP(server);
}
