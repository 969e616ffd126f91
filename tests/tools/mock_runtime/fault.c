#include "fault.h"

#include "base/clock.h"
#include "base/file.h"
#include "ipc/wire/message.h"
#include "ipc/wire/nettrace.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DRIP_MS = 200,
    TRICKLE_BYTES = 4096,
    FIRST_STRING_AT = IPC_HEADER_SIZE + sizeof(uint64_t) + IPC_COOKIE_SIZE,
};

/* Well inside the client's timeout, so that a slow machine does not make a trickle a stall. */
#define PACED_NS (500 * NS_PER_MS)

void add_reply_header(buffer *out, bool is_ok, uint16_t payload_size) {
    buffer_add(out, "DOTNET_IPC_V1", sizeof "DOTNET_IPC_V1");
    buffer_add_u16(out, (uint16_t)(IPC_HEADER_SIZE + payload_size));
    buffer_add_u32(out, is_ok ? 0x00ff : 0xffff);
}

static bool send_all(int fd, const void *bytes, size_t size) {
    return file_write_all(fd, bytes, size) == size;
}

void send_noise(int client) {
    unsigned char noise[65536];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (unsigned char)(i * 2654435761U >> 13);
    while (send_all(client, noise, sizeof noise))
        continue;
}

/* Else the client would get many bytes in one read. */
static void wait_until_read(const link_ends *ends) {
    int unread = 0;
    while (clock_steady_ns() < ends->paced_until_ns &&
           ioctl(ends->client, TIOCOUTQ, &unread) == 0 && unread > 0)
        usleep(50);
}

bool send_faithfully(link_ends *ends, span bytes) {
    size_t sent = 0;
    for (; sent < bytes.size && ends->trickles_left; sent++, ends->trickles_left--) {
        if (!send_all(ends->client, bytes.data + sent, 1))
            return false;
        wait_until_read(ends);
    }
    return send_all(ends->client, bytes.data + sent, bytes.size - sent);
}

/* Drops what the runtime sends meanwhile: it is not the one that is to stall. */
static bool client_stays(link_ends *ends, int64_t until_ns) {
    while (clock_steady_ns() < until_ns) {
        struct pollfd fds[] = {{ends->client, POLLRDHUP, 0}, {ends->runtime, POLLIN, 0}};
        char dropped[65536];
        poll(fds, 2, DRIP_MS);
        if (fds[0].revents)
            return false;
        if (fds[1].revents && read(ends->runtime, dropped, sizeof dropped) <= 0)
            file_close(&ends->runtime);
    }
    return true;
}

void stall(link_ends *ends) {
    client_stays(ends, INT64_MAX);
}

static void drip(link_ends *ends, span bytes) {
    for (size_t i = 0; client_stays(ends, clock_steady_ns() + DRIP_MS * NS_PER_MS); i++)
        send_all(ends->client, i < bytes.size ? &bytes.data[i] : &(uint8_t){0}, 1);
}

static void add_to_length(piece *part, size_t at, size_t width, long amount) {
    uint32_t length = 0;
    memcpy(&length, part->bytes.data + at, width);
    length += (uint32_t)amount;
    memcpy(part->bytes.data + at, &length, width);
}

static void claim_most(piece *part) {
    uint32_t most = part->size_width == sizeof(uint16_t) ? UINT16_MAX : NETTRACE_MAX_BLOCK;
    memcpy(part->bytes.data + part->size_at, &most, part->size_width);
}

bool send_with_fault(link_ends *ends, piece *part, const fault *chosen) {
    if (chosen->kind == FAULT_SIZE) {
        add_to_length(part, part->size_at, part->size_width, chosen->by);
    } else if (chosen->kind == FAULT_STRING) {
        add_to_length(part, FIRST_STRING_AT, sizeof(uint32_t), chosen->by);
    } else if (chosen->kind == FAULT_DRIP) {
        claim_most(part);
    } else if (chosen->kind == FAULT_TRICKLE) {
        ends->trickles_left = TRICKLE_BYTES;
        ends->paced_until_ns = clock_steady_ns() + PACED_NS;
    }
    span bytes = buffer_span(&part->bytes);
    if (chosen->kind == FAULT_SIZE || chosen->kind == FAULT_STRING || chosen->kind == FAULT_TRICKLE)
        return send_faithfully(ends, bytes);

    cursor rest = cursor_over(bytes);
    size_t at = chosen->at < 0 ? bytes.size / 2 : (size_t)chosen->at;
    send_faithfully(ends, cursor_take(&rest, at < bytes.size ? at : bytes.size));
    if (chosen->kind == FAULT_STALL)
        stall(ends);
    else if (chosen->kind == FAULT_DRIP)
        drip(ends, (span){rest.at, rest.left});
    else if (chosen->kind == FAULT_NOISE)
        send_noise(ends->client);
    return false;
}
