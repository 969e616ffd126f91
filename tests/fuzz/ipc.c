/* What comes over a socket, and from the kernel. The first byte says which it is. */
#include "base/text.h"
#include "checks.h"
#include "ipc/wire/message.h"
#include "output/http/request.h"
#include "targets.h"

static void read_payload(const ipc_reply *reply) {
    buffer reason = {0};
    message_decode_refusal_text(reply, &reason);
    require(text_is_utf8(buffer_text(&reason)) && !strchr(buffer_text(&reason), '\n'));
    buffer_free(&reason);

    runtime_info old;
    runtime_info info;
    bool has_old = message_decode_process_info(IPC_PROCESS_INFO, reply->payload, &old);
    if (!message_decode_process_info(IPC_PROCESS_INFO2, reply->payload, &info))
        return;
    require(has_old && old.pid == info.pid && info.major >= 6);
    require(strlen(info.version) < sizeof info.version);
    require(strlen(info.assembly) < sizeof info.assembly);
}

/* As the channel does, it takes only as many bytes as the decoder asks for. */
static void read_reply(span input) {
    ipc_reply whole;
    ipc_reply asked = {0};
    message_status status = message_decode_reply(input, &whole);
    message_status last = MESSAGE_PARTIAL;
    while (last == MESSAGE_PARTIAL && asked.size <= input.size) {
        size_t given = asked.size;
        last = message_decode_reply((span){input.data, given}, &asked);
        require(last != MESSAGE_PARTIAL || (asked.size > given && asked.size <= IPC_MAX_MESSAGE));
    }
    require(last == status);
    if (status != MESSAGE_WHOLE)
        return;
    require(asked.size == whole.size && asked.ok == whole.ok && asked.hresult == whole.hresult);
    require(whole.payload.data + whole.payload.size == input.data + whole.size);
    read_payload(&whole);
}

static void read_advertise(span input) {
    uint8_t cookie[IPC_COOKIE_SIZE];
    if (message_decode_advertise(input, cookie))
        require(input.size == IPC_ADVERTISE_SIZE &&
                memcmp(cookie, input.data + sizeof "ADVR_V1", sizeof cookie) == 0);
}

static void note_request(const http_request *request, buffer *outcomes) {
    require(request->path[0] == '/');
    for (const char *at = request->path; *at; at++)
        require_of(request->path, *at > ' ' && *at <= '~' && *at != '?');
    buffer_printf(outcomes, "%d %d %s\n", request->head_only, request->keep_alive, request->path);
}

static void read_requests(span input, size_t step, buffer *outcomes) {
    http_parser *parser = http_parser_new();
    const http_request *request = http_parser_request(parser);
    size_t head_bytes = 0;
    for (cursor in = cursor_over(input); in.left && request->state != HTTP_REQUEST_REFUSED;) {
        span piece = {in.at, step < in.left ? step : in.left};
        size_t taken = http_parser_feed(parser, piece);
        head_bytes += cursor_take(&in, taken).size;
        require(taken > 0 && taken <= piece.size && head_bytes <= HTTP_MAX_HEAD_BYTES);
        if (request->state != HTTP_REQUEST_COMPLETE)
            continue;
        note_request(request, outcomes);
        http_parser_reset(parser);
        head_bytes = 0;
    }
    if (request->state == HTTP_REQUEST_REFUSED) {
        require(request->status >= 400 && request->why[0] && !request->keep_alive);
        buffer_printf(outcomes, "%d\n", request->status);
    }
    http_parser_free(parser);
}

static void read_http(span input) {
    buffer whole = {0};
    buffer split = {0};
    read_requests(input, input.size, &whole);
    read_requests(input, 1 + input.size % 23, &split);
    require_of(buffer_text(&split), strcmp(buffer_text(&whole), buffer_text(&split)) == 0);
    buffer_free(&whole);
    buffer_free(&split);
}

void fuzz_ipc(span input) {
    cursor in = cursor_over(input);
    uint8_t kind = cursor_u8(&in);
    span rest = {in.at, in.left};
    if (kind == 'R')
        read_reply(rest);
    else if (kind == 'A')
        read_advertise(rest);
    else if (kind == 'H')
        read_http(rest);
    else
        fuzz_kernel_text(kind, rest);
}
