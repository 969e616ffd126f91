/* JSON through jansson. Values live in the arena; what does not parse fails the test. */
#pragma once

#include <jansson.h>

json_t *json_parse(const char *text);

/* Whatever follows the first value is ignored. */
json_t *json_parse_first(const char *text);

/* An array with one element for each whole line. */
json_t *json_parse_lines(const char *text);

/* The objects of `array` whose member `key` is the string `value`. */
json_t *json_where(const json_t *array, const char *key, const char *value);

/* The member must be there, with that type. */
const char *text_member(const json_t *object, const char *key);
double number_member(const json_t *object, const char *key);
