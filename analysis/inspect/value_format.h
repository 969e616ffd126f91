/* .NET's values as its own invariant formats give them, from their bits. */
#pragma once

#include "base/buffer.h"

#define TICKS_PER_SECOND INT64_C(10000000)
#define TICKS_PER_DAY (86400 * TICKS_PER_SECOND)

/* 2026-01-31T09:30:00.25, with Z for UTC. `bits` are the ticks, and the kind in the top two. */
void value_add_date_time(buffer *out, uint64_t bits);
void value_add_date_time_offset(buffer *out, uint64_t utc_bits, int16_t minutes);
/* -1.02:03:04.5 */
void value_add_time_span(buffer *out, int64_t ticks);
void value_add_guid(buffer *out, const uint8_t bytes[16]);
void value_add_decimal(buffer *out, const uint8_t bytes[16]);
/* The fewest digits that read back the same; or NaN, Infinity or -Infinity. */
void value_add_real(buffer *out, double value, bool is_single);
/* Little-endian UTF-16. A NUL becomes U+2400, so that it does not end the text. */
void value_add_units(buffer *out, span units);
