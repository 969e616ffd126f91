#include "checks.h"

#include "base/memory.h"
#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* What these compare is our output, so following it would only slow and mislead the fuzzer. */
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("coverage"))), apply_to = function)
#endif

void broken(const char *file, int line, const char *condition, const char *text) {
    buffer shown = {0};
    text_add_printable(&shown, text);
    fprintf(stderr, "%s:%d: it is not true that %s\n%.600s\n", file, line, condition,
            buffer_text(&shown));
    abort();
}

void require_error(const error *failure, error_code code) {
    require_of(failure->cause, failure->code == code && failure->cause[0]);
}

void require_sample(const sample *taken) {
    require(isfinite(taken->value) && !isinf(taken->total));
    require(taken->series->kind == SERIES_LEVEL || taken->span_s > 0);
}

void require_printable(const buffer *text) {
    const char *at = buffer_text(text);
    require_of(at, strlen(at) == text->size);
    while (*at) {
        const char *start = at;
        if ((*at >= ' ' && *at <= '~') || *at == '\n' || *at == '\t') {
            at++;
            continue;
        }
        uint32_t character = text_next(&at);
        require_of(start, at > start + 1 && !text_is_control(character));
    }
}

static void require_json_value(const char *text, size_t size) {
    json_error_t fault;
    json_t *value =
        json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &fault);
    require_of(fault.text, value);
    json_decref(value);
}

void require_json(const buffer *text) {
    require_printable(text);
    require_json_value(buffer_text(text), text->size);
}

static const char *end_of_line(const char *line) {
    const char *end = strchr(line, '\n');
    require_of(line, end);
    return end;
}

void require_json_lines(const buffer *text) {
    require_printable(text);
    for (const char *line = buffer_text(text); *line; line = end_of_line(line) + 1)
        require_json_value(line, (size_t)(end_of_line(line) - line));
}

static const char *skip_cell(const char *cell) {
    const char *at = cell + (*cell == '"');
    require_of(cell, *at != '=' && *at != '+' && *at != '@');
    if (at == cell)
        return cell + strcspn(cell, ",\n\"");
    for (;; at += 2) {
        at += strcspn(at, "\"\n");
        require_of(cell, *at == '"');
        if (at[1] != '"')
            return at + 1;
    }
}

void require_csv(const buffer *text) {
    require_printable(text);
    size_t columns = 0;
    for (const char *at = buffer_text(text); *at; at++) {
        const char *row = at;
        size_t cells = 1;
        for (at = skip_cell(at); *at == ','; at = skip_cell(at + 1))
            cells++;
        columns = columns ? columns : cells;
        require_of(row, *at == '\n' && cells == columns);
    }
}

/* From the end of a tag's name to its '>'. */
static const char *skip_attributes(const char *at) {
    while (*at == ' ' || *at == '\n') {
        at += 1 + strspn(at + 1, LETTERS DIGITS "-:");
        if (at[0] != '=' || at[1] != '"')
            continue;
        at += 2 + strcspn(at + 2, "\"<");
        require_of(at, *at == '"');
        at++;
    }
    at += *at == '/';
    require_of(at, *at == '>');
    return at;
}

static bool is_one_of(const char *name, const char *list) {
    char padded[32];
    snprintf(padded, sizeof padded, " %s ", name);
    return strstr(list, padded) != NULL;
}

void require_markup(const buffer *text) {
    require_printable(text);
    char open[32][16];
    size_t depth = 0;
    for (const char *at = buffer_text(text); (at = strchr(at, '<'));) {
        const char *tag = at++;
        if (!depth && (*at == '!' || *at == '?'))
            continue;
        bool closes = *at == '/';
        at += closes;
        char name[sizeof *open] = "";
        size_t length = strspn(at, LETTERS DIGITS);
        require_of(tag, length && length < sizeof name && depth < ARRAY_LEN(open));
        memcpy(name, at, length);
        at = skip_attributes(at + length);
        if (closes)
            require_of(tag, depth && strcmp(open[--depth], name) == 0);
        else if (at[-1] != '/' && !is_one_of(name, " meta link br input "))
            memcpy(open[depth++], name, sizeof name);
        if (!closes && is_one_of(name, " script style "))
            require_of(tag, (at = strstr(at, name[1] == 'c' ? "</script" : "</style")));
    }
    require(depth == 0);
}

static size_t name_length(const char *name) {
    size_t length = strspn(name, LETTERS DIGITS "_");
    require_of(name, length && !strchr(DIGITS, *name));
    return length;
}

static void require_new(json_t *seen, const char *key, size_t length) {
    require_of(key, !json_object_getn(seen, key, length));
    json_object_setn_nocheck(seen, key, length, json_null());
}

static const char *skip_labels(const char *at) {
    json_t *names = json_object();
    do {
        size_t length = name_length(++at);
        require_new(names, at, length);
        require_of(at, text_starts_with(at + length, "=\""));
        for (at += length + 2; *at != '"'; at += *at == '\\' ? 2 : 1)
            require_of(at, *at != '\n' && (*at != '\\' || strchr("\\\"n", at[1])));
    } while (*++at == ',');
    json_decref(names);
    require_of(at, *at == '}');
    return at + 1;
}

void require_metrics(const buffer *text) {
    require_printable(text);
    json_t *seen = json_object();
    const char *family = NULL;
    for (const char *line = buffer_text(text); *line; line = end_of_line(line) + 1) {
        if (*line == '#') {
            family = line + strlen("# TYPE ");
            require_new(seen, line, (size_t)(family - line) + name_length(family));
            continue;
        }
        require_of(line, family && strncmp(line, family, name_length(family)) == 0);
        const char *at = line + name_length(line);
        at = *at == '{' ? skip_labels(at) : at;
        require_new(seen, line, (size_t)(at - line));
        char *end = NULL;
        strtod(at, &end);
        require_of(line, *at == ' ' && end > at && *end == '\n');
    }
    json_decref(seen);
}

#ifdef __clang__
#pragma clang attribute pop
#endif
