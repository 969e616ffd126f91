#include "serve/serving.h"

#include "base/buffer.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

service service_of(child *process) {
    static const char before_port[] = "serving http://127.0.0.1:";
    WAIT_FOR(process, contains(whole_lines(child_stderr(process)), before_port));
    const char *port = strstr(child_stderr(process), before_port) + strlen(before_port);
    return (service){process, (int)strtol(port, NULL, 10)};
}

int connect_to_port(int port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

const char *read_until_closed(int fd) {
    buffer all = {0};
    char chunk[16384];
    for (ssize_t count = 0; (count = read(fd, chunk, sizeof chunk)) > 0;)
        buffer_add(&all, chunk, (size_t)count);
    close(fd);
    const char *text = format("%s", buffer_text(&all));
    buffer_free(&all);
    return text;
}

const char *exchange(int port, const char *request) {
    int fd = connect_to_port(port);
    CHECK(send(fd, request, strlen(request), MSG_NOSIGNAL) > 0);
    return read_until_closed(fd);
}

const char *fetch(int port, const char *path) {
    const char *response = exchange(port, format("GET %s HTTP/1.0\r\n\r\n", path));
    const char *body = strstr(response, "\r\n\r\n");
    CHECK_MSG(body, "no response to %s: %s", path, response);
    return body + 4;
}

const char *scrape(service server) {
    return fetch(server.port, "/metrics");
}

double value_in(const char *metrics, const char *name, const char *pid, const char *more) {
    const char *start = format("\n%s{pid=\"%s\",", name, pid);
    const char *end = format("%s} ", more);
    for (const char *at = strstr(metrics, start); at; at = strstr(at + 1, start)) {
        const char *found = strstr(at, end);
        if (found && found < strchr(at + 1, '\n'))
            return strtod(found + strlen(end), NULL);
    }
    return NAN;
}

double value_of(service server, const char *name, const app *target) {
    return value_in(scrape(server), name, target->pid, "");
}

double own_value(service server, const char *name) {
    const char *start = format("\n%s ", name);
    const char *line = strstr(scrape(server), start);
    return line ? strtod(line + strlen(start), NULL) : NAN;
}

void await_served(service server, const app *target) {
    WAIT_FOR(server.process, value_of(server, "clrwatch_heap_bytes", target) > 0);
}

void await_progress(service server, const app *shop, int count) {
    await_served(server, shop);
    // The heap's size may have come from memory, ahead of the runtime's counters.
    WAIT_FOR(server.process, value_of(server, "clrwatch_alloc_bytes_total", shop) >= 0);
    for (int i = 0; i < count; i++) {
        double allocated = value_of(server, "clrwatch_alloc_bytes_total", shop);
        WAIT_FOR(server.process, value_of(server, "clrwatch_alloc_bytes_total", shop) > allocated);
    }
}

void check_with_promtool(const char *metrics) {
    if (!find_program("promtool"))
        skip("needs promtool: run scripts/setup");
    write_file(scratch_path("metrics"), metrics);
    int input = open(scratch_path("metrics"), O_RDONLY | O_CLOEXEC);
    child *promtool =
        child_start(WORDS("promtool", "check", "metrics"), (child_options){.stdin_fd = input});
    close(input);
    CHECK_MSG(child_wait(promtool) == 0, "promtool refuses:\n%s", metrics);
}
