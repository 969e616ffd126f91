#include "relay.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "pieces.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define E_FAIL 0x80004005
#define RECONNECT_US 10000

typedef struct {
    const fault *chosen;
    link_ends ends;
    piece request;
    const char *runtime_socket; /* NULL if the runtime has connected to us */
    bool is_spared, is_muted;
} exchange;

static atomic_long chances;
static atomic_bool has_struck, saw_walk, saw_stop;

static int connect_to(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        file_close(&fd);
    return fd;
}

static bool strikes(const exchange *self, protocol_step step, size_t size) {
    const fault *chosen = self->chosen;
    if (step != chosen->step || self->is_spared)
        return false;
    long chance = chances++;
    if (chance < chosen->skips || (chance > chosen->skips && !chosen->repeats))
        return false;
    has_struck = true;
    dprintf(STDOUT_FILENO, "fault %zu\n", size);
    return true;
}

static bool pass_on(exchange *self, piece *part) {
    if (strikes(self, part->step, part->bytes.size))
        return send_with_fault(&self->ends, part, self->chosen);
    /* The end of a stopped stream is a step even if the client has not waited for it. */
    return send_faithfully(&self->ends, buffer_span(&part->bytes)) ||
           (saw_stop && self->chosen->step == STEP_END);
}

static bool is_held_back(exchange *self) {
    fault_kind kind = self->chosen->kind;
    if (self->is_muted) {
        stall(&self->ends);
        return true;
    }
    if ((kind != FAULT_LOSE && kind != FAULT_REFUSE) || !strikes(self, self->request.step, 0))
        return false;
    buffer refusal = {0};
    add_reply_header(&refusal, false, sizeof(uint32_t));
    buffer_add_u32(&refusal, E_FAIL);
    if (kind == FAULT_REFUSE)
        send_faithfully(&self->ends, buffer_span(&refusal));
    buffer_free(&refusal);
    return true;
}

static void pass_on_answer(exchange *self) {
    link_ends *ends = &self->ends;
    piece part = {0};
    stream_place place = {0};
    if (self->runtime_socket)
        ends->runtime = connect_to(self->runtime_socket);
    file_write_all(ends->runtime, self->request.bytes.data, self->request.bytes.size);
    bool goes_on = read_message(ends->runtime, &part);
    part.step = self->request.step;
    while (goes_on)
        goes_on = pass_on(self, &part) && self->request.step == STEP_START &&
                  read_stream_piece(ends->runtime, &place, &part);
    buffer_free(&part.bytes);
}

static void end_exchange(exchange *self) {
    file_close(&self->ends.client);
    file_close(&self->ends.runtime);
    buffer_free(&self->request.bytes);
    free(self);
}

static void *answer(void *context) {
    if (!is_held_back(context))
        pass_on_answer(context);
    end_exchange(context);
    return NULL;
}

static bool greet(exchange *self) {
    piece greeting = {0};
    bool goes_on = self->runtime_socket ||
                   (read_advertisement(self->ends.runtime, &greeting) && pass_on(self, &greeting));
    buffer_free(&greeting.bytes);
    /* A client may connect only to see who listens. */
    if (!goes_on || recv(self->ends.client, &(char){0}, 1, MSG_PEEK) <= 0)
        return false;
    if (!strikes(self, STEP_CONNECT, 0))
        return true;
    if (self->chosen->kind == FAULT_STALL)
        stall(&self->ends);
    return false;
}

/* Requests are read one at a time, as a runtime reads them, so their order is known. */
static void begin_exchange(const fault *chosen, link_ends ends, const char *runtime_socket) {
    exchange *self = must_alloc(sizeof *self);
    *self = (exchange){.chosen = chosen, .ends = ends, .runtime_socket = runtime_socket};
    if (!greet(self) || !read_message(ends.client, &self->request)) {
        end_exchange(self);
        return;
    }
    if (asks_for_walk(&self->request))
        saw_walk = true;
    if (self->request.step == STEP_STOP)
        saw_stop = true;
    self->is_spared = chosen->awaits_walk && !saw_walk;
    self->is_muted = chosen->mutes && has_struck;
    pthread_t thread;
    if (pthread_create(&thread, NULL, answer, self) == 0)
        pthread_detach(thread);
    else
        end_exchange(self);
}

void relay_to_socket(int listener, const char *runtime_socket, const fault *chosen) {
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;)
        begin_exchange(chosen, (link_ends){.client = client, .runtime = -1}, runtime_socket);
}

void relay_to_port(int listener, const char *client_port, const fault *chosen) {
    for (int runtime; (runtime = accept(listener, NULL, NULL)) >= 0;) {
        int client;
        while ((client = connect_to(client_port)) < 0)
            usleep(RECONNECT_US);
        begin_exchange(chosen, (link_ends){.client = client, .runtime = runtime}, NULL);
    }
}
