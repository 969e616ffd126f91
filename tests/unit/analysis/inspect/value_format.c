#include "analysis/inspect/value_format.h"

#include "support/expect.h"
#include "support/seeded.h"

#include <inttypes.h>
#include <stdlib.h>

#define EXPECT_FORMAT(wanted, function, ...)                                                       \
    do {                                                                                           \
        buffer out = {0};                                                                          \
        function(&out, __VA_ARGS__);                                                               \
        expect_text(buffer_text(&out), wanted);                                                    \
        buffer_free(&out);                                                                         \
    } while (0)

Test(value_format, gives_the_extremes_as_dotnet_does) {
    EXPECT_FORMAT("9999-12-31T23:59:59.9999999", value_add_date_time, 3155378975999999999);
    EXPECT_FORMAT("1970-01-01T00:00:00Z", value_add_date_time,
                  621355968000000000 | UINT64_C(1) << 62);
    EXPECT_FORMAT("1970-01-01T05:45:00+05:45", value_add_date_time_offset, 621355968000000000, 345);
    EXPECT_FORMAT("-10675199.02:48:05.4775808", value_add_time_span, INT64_MIN);
    EXPECT_FORMAT("00:00:00", value_add_time_span, 0);
    EXPECT_FORMAT("-Infinity", value_add_real, -INFINITY, false);
    EXPECT_FORMAT("1000000", value_add_real, 1e6, true);
    EXPECT_FORMAT("0.0000000000000000000000000001", value_add_decimal,
                  (const uint8_t[16]){[2] = 28, [8] = 1});
    EXPECT_FORMAT("18446744073709551616", value_add_decimal, (const uint8_t[16]){[4] = 1});
}

Test(value_format, numbers_read_back_the_same) {
    seeded random = {16};
    size_t faults = 0;
    for (int round = 0; round < 5000; round++) {
        uint64_t bits[2] = {0, seeded_next(&random) >> seeded_below(&random, 64)};
        uint32_t word = (uint32_t)seeded_next(&random);
        float single;
        memcpy(&single, &word, sizeof single);
        buffer text = {0};
        value_add_real(&text, single, true);
        faults += !isnan(single) && strtof(text.data, NULL) != single;
        buffer_truncate(&text, 0);
        value_add_decimal(&text, (const uint8_t *)bits);
        faults += strtoull(text.data, NULL, 10) != bits[1];
        // Any scale, and any ticks, give some text.
        bits[0] = seeded_next(&random);
        value_add_decimal(&text, (const uint8_t *)bits);
        value_add_date_time_offset(&text, bits[0], (int16_t)word);
        faults += text.size > 400;
        buffer_free(&text);
    }
    cr_expect_eq(faults, 0);
}
