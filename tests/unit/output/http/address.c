#include "output/http/address.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

Test(http_address, reads_each_form) {
    static const struct {
        const char *text, *means;
        bool either_family;
    } cases[] = {
        {"127.0.0.1:9753", "127.0.0.1:9753", false},
        {"0.0.0.0:0", "0.0.0.0:0", false},
        {"LocalHost:65535", "127.0.0.1:65535", false},
        {"9753", "127.0.0.1:9753", false},
        {"[0:0::1]:80", "[::1]:80", false},
        {"[::]:80", "[::]:80", false},
        {":9753", "[::]:9753", true},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        http_address address;
        error err = {0};
        cr_assert(http_address_parse(cases[i].text, &address, &err), "%s", err.cause);
        http_address_text formatted = http_address_format(&address);
        expect_text(formatted.text, cases[i].means);
        cr_expect_eq(address.either_family, cases[i].either_family, "%s", cases[i].text);
    }
}

Test(http_address, names_what_is_wrong) {
    static const char *const cases[][2] = {
        {"", "no port"},
        {":", "no port"},
        {"127.0.0.1", "no port"},
        {"localhost:", "no port"},
        {"[::1]", "no port"},
        {"65536", "0 to 65535"},
        {":-1", "0 to 65535"},
        {": 80", "0 to 65535"},
        {":http", "0 to 65535"},
        {":18446744073709551696", "0 to 65535"},
        {"::1:80", "needs brackets"},
        {"[fe80::1%eth0]:80", "zone"},
        {"[]:80", "no IPv6 address"},
        {"[127.0.0.1]:80", "no IPv6 address"},
        {"127.1:80", "not an IP address"},
        {"host.invalid:80", "names are not looked up"},
        {"http://127.0.0.1:80", "URL"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        http_address address;
        error err = {0};
        cr_expect_not(http_address_parse(cases[i][0], &address, &err), "%s", cases[i][0]);
        cr_expect_eq(err.code, ERROR_USAGE);
        expect_part(err.cause, cases[i][1]);
        expect_part(err.remedy, "127.0.0.1:9753");
    }
}

Test(http_address, reads_back_whatever_it_accepts) {
    static const char *const pieces[] = {":",     ":80", "[",         "]",       "[::1]", "::", "0",
                                         "65535", "%",   "localhost", "1.2.3.4", "\xff",  NULL};
    seeded random = {1};
    buffer text = {0};
    size_t accepted = 0;
    for (int round = 0; round < 5000; round++) {
        http_address first, second;
        error err = {0};
        seeded_join(&random, &text, pieces, 4);
        if (!http_address_parse(buffer_text(&text), &first, &err))
            continue;
        accepted++;
        http_address_text formatted = http_address_format(&first);
        cr_assert(http_address_parse(formatted.text, &second, &err), "%s", err.cause);
        http_address_text again = http_address_format(&second);
        expect_text(again.text, formatted.text);
    }
    cr_expect_gt(accepted, 100);
    buffer_free(&text);
}
