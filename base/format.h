/* Numbers and times as text. The program never sets LC_NUMERIC, so none depends on the locale. */
#pragma once

#include <stdint.h>

/* Returned by value, so `format_size(n).text` can stand in an argument list. */
typedef struct {
    char text[48];
} short_text;

/* The fewest digits that read back as the same double. */
short_text format_exact(double value);

/* 1,234,567.891: thousands separators and up to three decimals. */
short_text format_grouped(double value);

/* 1.25 GB: three significant digits, in powers of 1000. */
short_text format_size(double bytes);

/* 2026-01-31T09:30:00.250Z */
short_text format_time_iso(int64_t unix_ms);

/* 20260131T093000Z, for file names. */
short_text format_time_compact(int64_t unix_ms);

/* 01/31/2026 10:30:00, in local time, as dotnet-counters writes it. */
short_text format_time_dotnet(int64_t unix_ms);
/* 250 ms, 45 s, 12 min, 3.5 h, 20 days: for reading, not for parsing. */
short_text format_duration(double seconds);
/* +12 MB or -3, by way of one of the others; 0 has no sign. */
short_text format_change(short_text (*amount)(double), double change);
