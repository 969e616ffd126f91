/* A strict RFC 4180 reader, for LF line ends. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t rows; /* the header included */
    size_t columns;
    const char **fields;
} csv;

/* Fails the test on a stray quote, a ragged row or an unfinished last row. */
csv csv_parse(const char *text);

const char *csv_field(csv table, size_t row, size_t column);
