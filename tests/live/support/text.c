#include "support/text.h"

#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/arena.h"
#include "support/check.h"

char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    size_t size = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
    va_end(arguments);

    char *text = arena_alloc(size);
    va_start(arguments, pattern);
    (void)vsnprintf(text, size, pattern, arguments);
    va_end(arguments);
    return text;
}

static size_t word_count(const char *const *words) {
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

const char **concat_words(const char *const *first, const char *const *second) {
    size_t first_count = word_count(first);
    size_t second_count = word_count(second);
    const char **all = arena_alloc((first_count + second_count + 1) * sizeof *all);
    for (size_t i = 0; i < first_count; i++)
        all[i] = first[i];
    for (size_t i = 0; i < second_count; i++)
        all[first_count + i] = second[i];
    return all;
}

const char *join_words(const char *const *words) {
    const char *joined = "";
    for (size_t i = 0; words[i]; i++)
        joined = format("%s%s%s", joined, i > 0 ? " " : "", words[i]);
    return joined;
}

bool equal(const char *left, const char *right) {
    return strcmp(left, right) == 0;
}

bool contains(const char *text, const char *part) {
    return strstr(text, part) != NULL;
}

size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + strlen(part), part))
        count++;
    return count;
}

static const char *find_match(const char *text, const char *pattern) {
    regex_t compiled;
    CHECK_MSG(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE) == 0, "bad pattern %s",
              pattern);
    regmatch_t match;
    bool found = regexec(&compiled, text, 1, &match, 0) == 0;
    regfree(&compiled);
    return found ? text + match.rm_so : NULL;
}

bool matches(const char *text, const char *pattern) {
    return find_match(text, pattern) != NULL;
}

const char *line_matching(const char *text, const char *pattern) {
    const char *start = find_match(text, pattern);
    if (!start)
        return "";
    while (start > text && start[-1] != '\n')
        start--;
    return format("%.*s", (int)strcspn(start, "\n"), start);
}

const char *whole_lines(const char *text) {
    const char *last_break = strrchr(text, '\n');
    return last_break ? format("%.*s", (int)(last_break + 1 - text), text) : "";
}
