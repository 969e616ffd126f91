#include "output/markup.h"

#include "base/memory.h"
#include "base/text.h"
#include "support/expect.h"
#include "support/seeded.h"

Test(markup, keeps_text_as_text) {
    const char *const cases[][2] = {
        {"<a b=\"c\" d='e'>&lt;", "&lt;a b=&quot;c&quot; d=&#39;e&#39;&gt;&amp;lt;"},
        {"Größe 日本", "Größe 日本"},
        {"a\n\x1b[0m\xe2\x80\xa8", "a\\x0a\\x1b[0m\\u2028"},
        {"\xc3<\xef\xbf\xbf", "\xef\xbf\xbd&lt;\xef\xbf\xbd"},
        {NULL, ""}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        buffer out = {0};
        markup_add_text(&out, cases[i][0]);
        expect_text(buffer_text(&out), cases[i][1]);
        buffer_free(&out);
    }
}

Test(markup, wraps_text_in_an_element) {
    buffer out = {0};
    markup_add_element(&out, "p", "x", "</p>");
    markup_add_element(&out, "b", NULL, "1");
    expect_text(buffer_text(&out), "<p class=\"x\">&lt;/p&gt;</p><b>1</b>");
    buffer_free(&out);
}

Test(markup, any_bytes_give_utf8_without_markup) {
    const char *const pieces[] = {"<",    ">",    "\"",   "'",    "&",    "a", "\r",
                                  "\xc0", "\xbc", "\xe2", "\x80", "\xf0", NULL};
    seeded random = {1};
    buffer text = {0};
    buffer out = {0};
    for (int round = 0; round < 5000; round++) {
        seeded_join(&random, &text, pieces, 10);
        buffer_truncate(&out, 0);
        markup_add_text(&out, buffer_text(&text));
        if (!text_is_utf8(buffer_text(&out)) || strpbrk(buffer_text(&out), "<>\"'\r"))
            cr_assert_fail("it gave '%s'", buffer_text(&out));
    }
    buffer_free(&text);
    buffer_free(&out);
}
