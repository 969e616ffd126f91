/* What must hold of our output, whatever the input was. Each aborts if it does not. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "counters/sample.h"

#define require(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition, ""))
/* The same, and shows `text`. */
#define require_of(text, condition)                                                                \
    ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition, text))

_Noreturn void broken(const char *file, int line, const char *condition, const char *text);

void require_error(const error *failure, error_code code);
void require_sample(const sample *taken);

/* UTF-8 with nothing in it that a terminal acts on, but line ends and tabs. The rest include it. */
void require_printable(const buffer *text);
void require_json(const buffer *text);
void require_json_lines(const buffer *text);
/* Every row has as many cells as the first, and no cell is a formula. */
void require_csv(const buffer *text);
/* HTML or SVG whose tags nest, and whose attributes are quoted. */
void require_markup(const buffer *text);
/* Prometheus refuses a whole scrape over one bad line, and over a family or a series twice. */
void require_metrics(const buffer *text);
