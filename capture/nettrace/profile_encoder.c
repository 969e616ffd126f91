/* Our own events hold the whole profile. For other tools, a rundown names its frames as if they
 * were managed methods, and CPU time is also given as events of the runtime's sampler. */
#include "capture/nettrace/profile_encoder.h"

#include "base/clock.h"
#include "capture/nettrace/profile_decoder.h"
#include "capture/nettrace/stored_profile.h"
#include "ipc/wire/nettrace_writer.h"

#include <math.h>

/* Past this, each of the sampler's events stands for several samples. */
#define MOST_SAMPLE_EVENTS 200e3

enum {
    METHOD_AT_END = 144,
    MODULE_AT_END = 154,
    METHOD_IS_JITTED = 8,
    SAMPLE_MANAGED = 2,
    MANAGED_MODULE = 1,
    NATIVE_MODULE = 2,
};

typedef struct {
    const profile *found;
    nettrace_writer writer;
    buffer payload;
} encoder;

static uint32_t define_own(encoder *self, uint32_t id, const char *name,
                           const written_field *fields) {
    return nettrace_writer_define(&self->writer,
                                  &(written_kind){STORED_PROVIDER, name, id, 0, fields});
}

static void send_payload(encoder *self, uint32_t kind, uint32_t stack) {
    nettrace_writer_add_event(&self->writer, kind, stack, buffer_span(&self->payload));
    buffer_truncate(&self->payload, 0);
}

static uint64_t code_of(uint32_t frame) {
    return STORED_CODE + (uint64_t)frame * STORED_FRAME_BYTES;
}

static void add_head(encoder *self) {
    static const written_field fields[] = {{"Kind", FIELD_TEXT},         {"Seconds", FIELD_F64},
                                           {"SampleSeconds", FIELD_F64}, {"LostSamples", FIELD_U64},
                                           {"Remarks", FIELD_TEXT},      {0}};
    const profile *found = self->found;
    nettrace_add_text(&self->payload, profile_names[found->kind]);
    buffer_add(&self->payload, &found->seconds, sizeof(double));
    buffer_add(&self->payload, &found->sample_s, sizeof(double));
    buffer_add_u64(&self->payload, found->lost_events);
    nettrace_add_text(&self->payload, found->remarks);
    send_payload(self, define_own(self, STORED_PROFILE, "Profile", fields), 0);
}

static void add_frames(encoder *self) {
    static const written_field fields[] = {{"Name", FIELD_TEXT},
                                           {"Module", FIELD_TEXT},
                                           {"File", FIELD_TEXT},
                                           {"Line", FIELD_U32},
                                           {"OwnLine", FIELD_U32},
                                           {"Address", FIELD_U64},
                                           {0}};
    uint32_t kind = define_own(self, STORED_FRAME, "Frame", fields);
    for (size_t i = 0; i < self->found->frame_count; i++) {
        const profile_frame *frame = &self->found->frames[i];
        nettrace_add_text(&self->payload, frame->name);
        nettrace_add_text(&self->payload, frame->module);
        nettrace_add_text(&self->payload, frame->file);
        buffer_add_u32(&self->payload, frame->line);
        buffer_add_u32(&self->payload, frame->own_line);
        buffer_add_u64(&self->payload, frame->address);
        send_payload(self, kind, 0);
    }
}

static uint32_t add_addresses(encoder *self, uint32_t node) {
    const call_node *nodes = self->found->nodes;
    buffer addresses = {0};
    for (; node; node = nodes[node].parent)
        buffer_add_u64(&addresses, code_of(nodes[node].frame) + STORED_FRAME_BYTES / 2);
    uint32_t stack = nettrace_writer_add_stack(&self->writer, buffer_span(&addresses));
    buffer_free(&addresses);
    return stack;
}

static void add_stacks(encoder *self) {
    static const written_field fields[] = {{"Weight", FIELD_F64}, {0}};
    const profile *found = self->found;
    bool is_of_time = profile_is_of_time(found->kind);
    uint32_t kind = define_own(self, STORED_STACK, "Stack", fields);
    uint32_t sample =
        is_of_time ? nettrace_writer_define(&self->writer,
                                            &(written_kind){SAMPLER_PROVIDER, "", 0, 0, NULL})
                   : 0;
    double step = fmax(found->nodes[0].total / MOST_SAMPLE_EVENTS, 1);
    double unsent = 0;
    for (uint32_t node = 1; node < found->node_count; node++) {
        double weight = found->nodes[node].self;
        if (!(weight > 0))
            continue;
        uint32_t stack = add_addresses(self, node);
        buffer_add(&self->payload, &weight, sizeof weight);
        /* A line for each frame follows the described field. */
        for (uint32_t at = node; at; at = found->nodes[at].parent)
            buffer_add_u32(&self->payload, found->nodes[at].line);
        send_payload(self, kind, stack);
        unsent += is_of_time ? weight : 0;
        while (unsent >= step) {
            buffer_add_u32(&self->payload, SAMPLE_MANAGED);
            send_payload(self, sample, stack);
            self->writer.time_ns += (uint64_t)seconds_to_ns(step * found->sample_s);
            unsent -= step;
        }
    }
}

/* A reader joins a method's type and name with a dot. A native frame has its module for a type. */
static void add_method_name(buffer *payload, const profile_frame *frame) {
    const char *dot = frame->module ? NULL : strrchr(frame->name, '.');
    buffer type = {0};
    if (dot)
        buffer_add(&type, frame->name, (size_t)(dot - frame->name));
    nettrace_add_text(payload, dot ? buffer_text(&type) : frame->module);
    nettrace_add_text(payload, dot ? dot + 1 : frame->name);
    buffer_free(&type);
}

static void add_rundown(encoder *self) {
    buffer *payload = &self->payload;
    uint32_t method = nettrace_writer_define(
        &self->writer, &(written_kind){RUNDOWN_PROVIDER, "", METHOD_AT_END, 1, NULL});
    uint32_t module = nettrace_writer_define(
        &self->writer, &(written_kind){RUNDOWN_PROVIDER, "", MODULE_AT_END, 1, NULL});
    for (uint32_t i = 0; i < self->found->frame_count; i++) {
        const profile_frame *frame = &self->found->frames[i];
        buffer_add_u64(payload, code_of(i)); /* as the method's id */
        buffer_add_u64(payload, frame->module ? NATIVE_MODULE : MANAGED_MODULE);
        buffer_add_u64(payload, code_of(i));
        buffer_add_u32(payload, STORED_FRAME_BYTES);
        buffer_add_u32(payload, 0); /* its token */
        buffer_add_u32(payload, METHOD_IS_JITTED);
        add_method_name(payload, frame);
        nettrace_add_text(payload, NULL); /* its signature */
        buffer_add_u16(payload, 0);       /* the runtime's id */
        send_payload(self, method, 0);
    }
    for (uint64_t id = MANAGED_MODULE; id <= NATIVE_MODULE; id++) {
        buffer_add_u64(payload, id);
        buffer_add_u64(payload, id); /* as its assembly */
        buffer_add_u64(payload, 0);  /* flags */
        nettrace_add_text(payload, id == NATIVE_MODULE ? "native" : "managed");
        nettrace_add_text(payload, NULL); /* its precompiled file */
        buffer_add_u16(payload, 0);
        send_payload(self, module, 0);
    }
}

void profile_encode_nettrace(buffer *out, const profile *found) {
    encoder self = {.found = found,
                    .writer = nettrace_writer_begin(out, (uint32_t)seconds_to_ns(found->sample_s))};
    add_head(&self);
    add_frames(&self);
    add_stacks(&self);
    add_rundown(&self);
    nettrace_writer_end(&self.writer);
    buffer_free(&self.payload);
}
