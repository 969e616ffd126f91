#include "memory/inspect/what.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

#define LEAST_ADDRESS_DIGITS 8 /* without 0x, as SOS prints one */

/* Past the bracket that closes the one at `text`; NULL if none does. */
static const char *skip_brackets(const char *text, char close) {
    char open = *text;
    for (int depth = 0; *text; text++) {
        depth += (*text == open) - (*text == close);
        if (depth == 0)
            return text + 1;
    }
    return NULL;
}

static const char *read_index(const char *at, what_step *step) {
    const char *quote = at[1] == '"' ? strstr(at + 2, "\"]") : NULL;
    const char *end = quote ? quote + 2 : skip_brackets(at, ']');
    if (!end)
        return NULL;
    step->is_index = true;
    step->name = text_trimmed(at + 1, (size_t)(end - at - 2));
    return *step->name ? end : NULL;
}

/* The compiler's own names have angle brackets too, but not at their end. */
static const char *read_name(const char *at, what_step *step) {
    const char *end = at + strcspn(at, ".+`<>[]"), *closed = NULL;
    while (*end == '<' && (closed = skip_brackets(end, '>')) && !strchr(".+[", *closed))
        end = closed + strcspn(closed, ".+`<>[]");
    step->name = text_trimmed(at, (size_t)(end - at));
    if (*end == '`')
        end += 1 + strspn(end + 1, "0123456789");
    if (*end == '<') {
        at = end;
        if ((end = skip_brackets(at, '>')))
            step->arguments = text_trimmed(at + 1, (size_t)(end - at - 2));
    }
    return *step->name ? end : NULL;
}

static void read_address(what_path *path) {
    const char *name = path->steps[0].name;
    char *end = NULL;
    if (!isdigit((unsigned char)*name) ||
        (tolower((unsigned char)name[1]) != 'x' && strlen(name) < LEAST_ADDRESS_DIGITS))
        return;
    path->address = strtoull(name, &end, 16);
    path->has_address = !*end;
}

bool what_parse(const char *text, what_path *path, error *err) {
    *path = (what_path){0};
    const char *at = read_name(text, &path->steps[path->count++]);
    while (at && *at && path->count < WHAT_MAX_STEPS) {
        what_step *step = &path->steps[path->count++];
        at = *at == '['                 ? read_index(at, step)
             : *at == '.' || *at == '+' ? read_name(at + 1, step)
                                        : NULL;
    }
    if (!at || *at)
        return fail(err, ERROR_USAGE, "'%s' is not a class, a field or an address", text) ||
               with_remedy(err,
                           "write it as in Order, 'Cache<Order>.Items[3].Name' or 0x7f3a5c012f48");
    read_address(path);
    return true;
}

void what_free(what_path *path) {
    for (size_t i = 0; i < path->count; i++) {
        free(path->steps[i].name);
        free(path->steps[i].arguments);
    }
    path->count = 0;
}

void what_add_bare(buffer *out, const char *name) {
    for (size_t word = out->size; *name; name++) {
        if (*name == '.' || *name == '+')
            buffer_truncate(out, word);
        else if (*name != ' ')
            buffer_add_char(out, *name);
        if (strchr("<>,()[]", *name))
            word = out->size;
    }
}
