#include "analysis/type_name.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MAX_ARGUMENTS = 32
};

typedef struct {
    const char *at;
    bool with_namespaces, failed;
    bool is_of_method; /* so the outermost type keeps its name, as ValueTuple<int, int> */
} name_reader;

typedef struct {
    buffer items[MAX_ARGUMENTS];
    size_t count, used;
} argument_list;

static const char *keyword_of(const char *name, size_t length) {
    static const char *const pairs[][2] = {
        {"System.Boolean", "bool"},    {"System.Byte", "byte"},     {"System.SByte", "sbyte"},
        {"System.Char", "char"},       {"System.Int16", "short"},   {"System.UInt16", "ushort"},
        {"System.Int32", "int"},       {"System.UInt32", "uint"},   {"System.Int64", "long"},
        {"System.UInt64", "ulong"},    {"System.Single", "float"},  {"System.Double", "double"},
        {"System.Decimal", "decimal"}, {"System.String", "string"}, {"System.Object", "object"},
        {"System.Void", "void"}};
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++)
        if (strlen(pairs[i][0]) == length && memcmp(pairs[i][0], name, length) == 0)
            return pairs[i][1];
    return NULL;
}

/* The compiler's own names have anything between their angle brackets. */
static size_t length_until(const char *text, size_t most, const char *stops) {
    size_t length = 0;
    for (int depth = 0;
         length < most && text[length] && (depth > 0 || !strchr(stops, text[length])); length++)
        depth += (text[length] == '<') - (text[length] == '>');
    return length;
}

static void add_arguments(buffer *out, argument_list *arguments, size_t count,
                          const char *brackets) {
    for (size_t i = 0; i < count && arguments->used < arguments->count; i++) {
        buffer_printf(out, "%.*s%s", i ? 2 : 1, i ? ", " : brackets,
                      buffer_text(&arguments->items[arguments->used++]));
        if (i + 1 == count || arguments->used == arguments->count)
            buffer_add_char(out, brackets[1]);
    }
}

/* Each of the nested types takes as many of the arguments as its `N says. */
static void add_nesting(const name_reader *in, buffer *out, const char *name, size_t length,
                        argument_list *arguments) {
    size_t outer = length_until(name, length, "+");
    for (size_t dot = 0;
         !in->with_namespaces && (dot = length_until(name, outer, ".")) + 1 < outer;) {
        name += dot + 1;
        length -= dot + 1;
        outer -= dot + 1;
    }
    for (size_t at = 0; at < length;) {
        size_t part = length_until(name + at, length - at, "+");
        size_t word = length_until(name + at, part, "`");
        buffer_add_text(out, at ? "." : "");
        buffer_add(out, name + at, word);
        at += part + 1;
        size_t wanted = word < part ? strtoul(name + at - part + word, NULL, 10) : 0;
        add_arguments(out, arguments, at >= length ? MAX_ARGUMENTS : wanted, "<>");
    }
}

static void add_named(const name_reader *in, buffer *out, const char *name, size_t length,
                      argument_list *arguments) {
    const char *keyword = keyword_of(name, length);
    if (keyword) {
        buffer_add_text(out, keyword);
    } else if (arguments->count == 1 && text_starts_with(name, "System.Nullable`1[")) {
        buffer_printf(out, "%s?", buffer_text(&arguments->items[0]));
    } else if (arguments->count > 1 && arguments->count < 8 &&
               text_starts_with(name, "System.ValueTuple`") && !memchr(name, '+', length)) {
        add_arguments(out, arguments, arguments->count, "()");
    } else {
        add_nesting(in, out, name, length, arguments);
    }
}

static size_t rank_length(const char *text) {
    size_t inside = text[0] == '[' ? strspn(text + 1, ",*") : 0;
    return text[0] == '[' && text[inside + 1] == ']' ? inside + 2 : 0;
}

/* C# gives the ranks of an array of arrays from the outside in, and the runtime the other way. */
static void read_suffixes(name_reader *in, buffer *out) {
    for (; *in->at == '*' || *in->at == '&'; in->at++)
        buffer_add_char(out, *in->at);
    const char *first = in->at;
    while (rank_length(in->at))
        in->at += rank_length(in->at);
    for (const char *end = in->at; end > first;) {
        const char *start = memrchr(first, '[', (size_t)(end - first));
        buffer_add(out, start, (size_t)(end - start));
        end = start;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than TYPE_NAME_MAX_DEPTH
static void read_type(name_reader *in, buffer *out, int depth) {
    const char *name = in->at;
    size_t length = length_until(name, SIZE_MAX, "[],*&");
    argument_list arguments = {0};
    in->at += length;
    in->failed |= !length || depth > TYPE_NAME_MAX_DEPTH;
    if (*in->at == '[' && !rank_length(in->at)) {
        while (!in->failed && *in->at == (arguments.count ? ',' : '[') &&
               arguments.count < MAX_ARGUMENTS) {
            in->at++;
            read_type(in, &arguments.items[arguments.count++], depth + 1);
        }
        in->failed |= *in->at != ']';
        in->at += !in->failed;
    }
    if (!in->failed) {
        (!depth && in->is_of_method ? add_nesting : add_named)(in, out, name, length, &arguments);
        read_suffixes(in, out);
    }
    for (size_t i = 0; i < arguments.count; i++)
        buffer_free(&arguments.items[i]);
}

static void respell(buffer *out, name_reader in) {
    const char *runtime_name = in.at;
    size_t size = out->size;
    read_type(&in, out, 0);
    if (!in.failed && !*in.at && out->size > size)
        return;
    buffer_truncate(out, size);
    buffer_add_text(out, runtime_name);
}

void type_name_add(buffer *out, const char *runtime_name, bool with_namespaces) {
    respell(out, (name_reader){.at = runtime_name, .with_namespaces = with_namespaces});
}

void type_name_add_for_method(buffer *out, const char *runtime_name) {
    respell(out, (name_reader){.at = runtime_name, .with_namespaces = true, .is_of_method = true});
}

static bool ends_in_name(const buffer *name, const char *end) {
    size_t length = strlen(end);
    const char *from = buffer_text(name) + (name->size > length ? name->size - length : 0);
    return strcasecmp(from, end) == 0 && (name->size == length || from[-1] == '.');
}

bool type_name_matches(const char *runtime_name, const char *wanted) {
    buffer respelled = {0};
    buffer name = {0};
    type_name_add(&respelled, wanted, true);
    bool matches = false;
    for (int with_namespaces = 0; with_namespaces <= 1 && !matches; with_namespaces++) {
        buffer_truncate(&name, 0);
        type_name_add(&name, runtime_name, with_namespaces);
        matches = ends_in_name(&name, buffer_text(&respelled));
    }
    buffer_free(&respelled);
    buffer_free(&name);
    return matches;
}
