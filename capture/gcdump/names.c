#include "capture/gcdump/names.h"

#include "analysis/type_name.h"
#include "base/text.h"

/* Of an array's brackets at the start of `text`; 0 if there are none. */
static size_t rank_length(const char *text, const char *brackets) {
    size_t inside = text[0] == brackets[0] ? strspn(text + 1, ",*") : 0;
    return text[0] == brackets[0] && text[inside + 1] == brackets[1] ? inside + 2 : 0;
}

void gcdump_add_name(buffer *out, const char *runtime_name) {
    for (const char *at = runtime_name; *at;) {
        size_t rank = rank_length(at, "[]");
        if (rank) {
            buffer_add(out, at, rank);
            at += rank;
        } else if (*at == '`') {
            at += 1 + strspn(at + 1, "0123456789");
        } else {
            buffer_add_char(out, (char)(*at == '[' ? '<' : *at == ']' ? '>' : *at));
            at++;
        }
    }
}

/* Up to and with the > that closes the < at `text`. Counts the arguments between them. */
static size_t bracketed_length(const char *text, size_t *arguments) {
    size_t length = 0;
    int depth = 0;
    *arguments = 1;
    do {
        depth += (text[length] == '<') - (text[length] == '>');
        *arguments += depth == 1 && text[length] == ',';
    } while (text[++length] && depth > 0);
    return length;
}

/* The type's name is in `out` from `start` on. */
static void add_arity(buffer *out, size_t start, size_t arity) {
    const char *name = buffer_text(out) + start;
    size_t end = text_starts_with(name, "System.") ? strcspn(name, "+") : strlen(name);
    buffer inner = {0};
    buffer_add_text(&inner, name + end);
    buffer_truncate(out, start + end);
    buffer_printf(out, "`%zu%s", arity, buffer_text(&inner));
    buffer_free(&inner);
}

void gcdump_add_runtime_name(buffer *out, const char *name) {
    const char *remark = text_ends_with(name, ")") ? strstr(name, " (") : NULL;
    const char *end = remark ? remark : name + strlen(name);
    size_t start = out->size;
    int depth = 0;
    for (const char *at = name; at < end;) {
        bool begins_word = at == name || strchr(".+<,", at[-1]);
        size_t length = 1;
        size_t arguments = 0;
        if (begins_word && text_starts_with(at, "[]")) {
            /* The tool takes the compiler's <>c for an array. */
            buffer_add_text(out, "<>");
            length = 2;
        } else if (begins_word && *at == '<') {
            length = bracketed_length(at, &arguments);
            buffer_add(out, at, length);
        } else if (rank_length(at, "<>") || rank_length(at, "[]")) {
            length = rank_length(at, *at == '<' ? "<>" : "[]");
            buffer_printf(out, "[%.*s]", (int)length - 2, at + 1);
        } else if (*at == '<' && depth++ < TYPE_NAME_MAX_DEPTH) {
            bracketed_length(at, &arguments);
            add_arity(out, start, arguments);
            buffer_add_char(out, '[');
        } else {
            depth -= *at == '>';
            buffer_add_char(out, (char)(*at == '>' ? ']' : *at));
        }
        start = length == 1 && (*at == '<' || *at == ',') ? out->size : start;
        at += length;
    }
}
