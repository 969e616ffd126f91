#include "proc/descriptors.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TCP_CLOSE_WAIT = 8,
    TCP_LISTEN = 10,
    /* The columns of /proc/PID/net/tcp. */
    LOCAL_COLUMN = 1,
    REMOTE_COLUMN = 2,
    STATE_COLUMN = 3,
    INODE_COLUMN = 9,
};

typedef struct {
    char host[INET6_ADDRSTRLEN + 2];
    uint16_t port;
} endpoint;

typedef struct {
    uint64_t inode;
    endpoint remote;
    uint16_t local_port;
    uint8_t state;
} connection;

typedef struct {
    connection *items;
    size_t count, capacity;
    bool listens[UINT16_MAX + 1]; /* by port */
} connection_table;

/* The kernel prints an address as words of 32 bits, in the machine's order. */
static endpoint parse_endpoint(const char *text) {
    endpoint found = {0};
    struct in6_addr address = {0};
    size_t words = strcspn(text, ":") / 8;
    for (size_t i = 0; i < words && i < 4; i++) {
        char digits[9];
        text_copy(digits, sizeof digits, text + 8 * i);
        uint32_t word = (uint32_t)strtoul(digits, NULL, 16);
        memcpy(address.s6_addr + 4 * i, &word, sizeof word);
    }
    bool is_v6 = words > 1 && !IN6_IS_ADDR_V4MAPPED(&address);
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(is_v6 ? AF_INET6 : AF_INET, address.s6_addr + (words > 1 && !is_v6 ? 12 : 0), host,
              sizeof host);
    snprintf(found.host, sizeof found.host, is_v6 ? "[%s]" : "%s", host);
    found.port = strchr(text, ':') ? (uint16_t)strtoul(strchr(text, ':') + 1, NULL, 16) : 0;
    return found;
}

static void add_connection(connection_table *table, char *line) {
    const char *columns[INODE_COLUMN + 1];
    char *rest = NULL;
    for (size_t i = 0; i < ARRAY_LEN(columns); i++)
        if (!(columns[i] = strtok_r(i ? NULL : line, " ", &rest)))
            return;
    connection found = {strtoull(columns[INODE_COLUMN], NULL, 10),
                        parse_endpoint(columns[REMOTE_COLUMN]),
                        parse_endpoint(columns[LOCAL_COLUMN]).port,
                        (uint8_t)strtoul(columns[STATE_COLUMN], NULL, 16)};
    table->listens[found.local_port] |= found.state == TCP_LISTEN;
    if (found.inode)
        *(connection *)ARRAY_PUSH(table) = found;
}

static void read_connections(const process *target, const char *path, connection_table *table) {
    int fd = openat(target->folder, path, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char line[512];
    while (file && fgets(line, sizeof line, file))
        add_connection(table, line);
    if (file)
        fclose(file);
    else
        file_close(&fd);
}

static void describe_socket(buffer *out, const connection_table *table, uint64_t inode) {
    size_t below = SORTED_COUNT_UP_TO(table, inode);
    const connection *found = below ? &table->items[below - 1] : NULL;
    if (!found || found->inode != inode)
        buffer_add_text(out, "sockets that are closed, unconnected or not of TCP");
    else if (found->state == TCP_LISTEN)
        buffer_add_text(out, "listening TCP sockets");
    else if (table->listens[found->local_port])
        buffer_printf(out, "TCP connections accepted on port %d", found->local_port);
    else
        buffer_printf(out, "TCP connections to %s:%d", found->remote.host, found->remote.port);
    if (found && found->inode == inode && found->state == TCP_CLOSE_WAIT)
        buffer_add_text(out, " that the peer has closed");
}

static void describe(buffer *out, const connection_table *table, const char *link) {
    static const char socket[] = "socket:[";
    static const char kernels[] = "anon_inode:";
    int folder = (int)(text_basename(link) - link);
    if (text_starts_with(link, socket))
        describe_socket(out, table, strtoull(link + strlen(socket), NULL, 10));
    else if (text_starts_with(link, "pipe:"))
        buffer_add_text(out, "pipes");
    else if (text_starts_with(link, kernels))
        buffer_printf(out, "descriptors of %s", link + strlen(kernels));
    else if (text_starts_with(link, "/memfd:") || text_starts_with(link, "/dev/shm/"))
        buffer_add_text(out, "files of shared memory");
    else
        buffer_printf(out, "%sfiles in %.*s", text_ends_with(link, " (deleted)") ? "deleted " : "",
                      folder > 1 ? folder - 1 : folder, link);
}

bool descriptors_list(const process *target, descriptor_listener listener, error *err) {
    DIR *folder = file_list_at(target->folder, "fd");
    if (!folder)
        return fail(err, ERROR_DENIED, "we may not list them: %s", strerror(errno));
    connection_table *table = must_alloc(sizeof *table);
    read_connections(target, "net/tcp", table);
    read_connections(target, "net/tcp6", table);
    SORTED_SORT(table);
    buffer kind = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char link[PATH_MAX];
        ssize_t size = readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1);
        if (size <= 0)
            continue;
        link[size] = '\0';
        buffer_truncate(&kind, 0);
        describe(&kind, table, link);
        listener.take(listener.context, buffer_text(&kind));
    }
    closedir(folder);
    buffer_free(&kind);
    free(table->items);
    free(table);
    return true;
}
