#include "output/flame/parts.h"

#include "base/text.h"

#define MIN_LABEL 3

const char *flame_class_of(const profile_frame *frame) {
    static const char *const classes[] = {[OWNER_APP] = "app",
                                          [OWNER_FRAMEWORK] = "net",
                                          [OWNER_STUB] = "other",
                                          [OWNER_NATIVE] = "native",
                                          [OWNER_NONE] = "other"};
    return frame->is_label ? "label" : classes[profile_owner_of(frame)];
}

static size_t characters_in(const char *from, const char *to) {
    size_t count = 0;
    for (; from < to; count++)
        text_next(&from);
    return count;
}

/* The first of `marks` outside a generic's brackets, or the end. The dot of ".ctor" is none. */
static const char *next_mark(const char *from, const char *marks) {
    const char *at = from;
    for (int depth = 0; *at; at++) {
        depth += (*at == '[' || *at == '<') - (*at == ']' || *at == '>');
        if (depth <= 0 && at > from && strchr(marks, *at))
            break;
    }
    return at;
}

void flame_add_label(buffer *out, const char *name, size_t room) {
    const char *end = name + strlen(name);
    if (room < MIN_LABEL)
        return;
    const char *head_end = next_mark(name, "(:");
    /* An exception's message tells more than a method's parameters do. */
    if (*head_end == '(' && characters_in(name, end) > room)
        end = head_end;
    while (characters_in(name, end) > room) {
        const char *dot = next_mark(name, ".");
        /* An async method's name is in its type's: <Load>d__3.MoveNext. */
        if (dot >= head_end || (name[0] == '<' && text_starts_with(dot, ".MoveNext")))
            break;
        name = dot + 1;
    }
    bool is_cut = characters_in(name, end) > room;
    for (size_t left = room - is_cut; left && name < end; left--)
        text_add_codepoint(out, text_next(&name));
    if (is_cut)
        buffer_add_text(out, "…");
}
