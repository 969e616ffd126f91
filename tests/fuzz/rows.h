/* Writes a stream's samples in one of collect's formats, and checks the result. */
#pragma once

#include "output/sample_writer.h"

typedef struct {
    writer_config config;
    sample_writer *writer;
    buffer text;
} checked_rows;

/* `rows` may not move afterwards. */
observer rows_begin(checked_rows *rows, uint8_t choices, double interval_s);
void rows_end(checked_rows *rows);
