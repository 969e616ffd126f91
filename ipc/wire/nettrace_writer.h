/* Writes nettrace version 4, for one thread of a 64-bit process. Does no I/O. */
#pragma once

#include "base/buffer.h"
#include "ipc/wire/metadata.h"

typedef struct {
    const char *name; /* NULL ends a list */
    field_type type;
} written_field;

typedef struct {
    const char *provider, *name;
    uint32_t event_id, version;
    const written_field *fields; /* NULL for an event of the runtime, whose layout readers know */
} written_kind;

typedef struct {
    buffer *out;
    size_t start;          /* of the stream in `out` */
    buffer events, stacks; /* of the blocks that are still to be written */
    uint32_t kind_count, sequence;
    uint32_t stack_count, stacks_written;
    uint64_t time_ns; /* of the last event; the caller moves it on */
    struct {
        uint32_t kind, stack;
        uint64_t time_ns;
        size_t size;
    } last; /* in `events`, where each header gives only what has changed */
} nettrace_writer;

nettrace_writer nettrace_writer_begin(buffer *out, uint32_t sample_ns);
/* Returns the number of that kind. */
uint32_t nettrace_writer_define(nettrace_writer *writer, const written_kind *kind);
/* Takes its addresses, the innermost first, and returns the number of the stack. */
uint32_t nettrace_writer_add_stack(nettrace_writer *writer, span addresses);
/* `stack` is 0 for none. */
void nettrace_writer_add_event(nettrace_writer *writer, uint32_t kind, uint32_t stack,
                               span payload);
void nettrace_writer_end(nettrace_writer *writer);

/* With its NUL. NULL is written as an empty text. */
void nettrace_add_text(buffer *payload, const char *text);
