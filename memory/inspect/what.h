/* The grammar of inspect's WHAT: Shop.Cache<int, string>.Items[3].Name or 0x7f12a0.Items["a"]. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define WHAT_MAX_STEPS 64

typedef struct {
    char *name;      /* or what stood in square brackets */
    char *arguments; /* what stood in angle brackets after the name; else NULL */
    bool is_index;
} what_step;

typedef struct {
    what_step steps[WHAT_MAX_STEPS];
    size_t count;
    uint64_t address; /* if the first step is one */
    bool has_address;
} what_path;

/* Errors are ERROR_USAGE. Free `path` either way. */
bool what_parse(const char *text, what_path *path, error *err);
void what_free(what_path *path);

/* Appends a name as C# writes it, less its namespaces and its spaces, for comparing. */
void what_add_bare(buffer *out, const char *name);
