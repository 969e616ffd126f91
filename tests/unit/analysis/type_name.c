#include "analysis/type_name.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

Test(type_name, reads_as_c_sharp_does) {
    static const char *const cases[][2] = {
        {"System.Byte[]", "byte[]"},
        {"System.Int32[,][]", "int[][,]"},
        {"System.Collections.Generic.Dictionary`2+Entry[System.String,Shop.Order[]][]",
         "Dictionary<string, Order[]>.Entry[]"},
        {"Shop.Outer`1+Inner`1[System.Nullable`1[System.Int64],System.Object]",
         "Outer<long?>.Inner<object>"},
        {"System.Func`2[System.ValueTuple`2[System.Int32,A.B],C]", "Func<(int, B), C>"},
        {"Shop.Program+<A.I<x,y>.Run>d__3", "Program.<A.I<x,y>.Run>d__3"},
        {"Entry[System.String,System.Char*][]", "Entry<string, char*>[]"},
        {"Broken`1[A.B", "Broken`1[A.B"},
    };
    buffer name = {0};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        buffer_truncate(&name, 0);
        type_name_add(&name, cases[i][0], false);
        expect_text(name.data, cases[i][1]);
    }
    buffer_free(&name);
}

Test(type_name, any_text_gives_a_name) {
    static const char *const pieces[] = {"A",
                                         ".",
                                         "+",
                                         "`",
                                         "2",
                                         "[",
                                         "[A",
                                         "]",
                                         ",",
                                         "<",
                                         ">",
                                         "*",
                                         "[]",
                                         "System.Int32",
                                         "System.Nullable`1[",
                                         NULL};
    seeded random = {8};
    buffer text = {0};
    buffer name = {0};
    for (int round = 0; round < 20000; round++) {
        buffer_truncate(&text, 0);
        buffer_truncate(&name, 0);
        seeded_join(&random, &text, pieces, round % 100 ? 10 : 300);
        type_name_add(&name, buffer_text(&text), round % 2);
        if (!name.size != !text.size)
            cr_assert_fail("%s", text.data);
    }
    buffer_free(&text);
    buffer_free(&name);
}

Test(type_name, a_methods_type_keeps_its_name) {
    buffer out = {0};
    type_name_add_for_method(&out, "System.ValueTuple`2[System.Nullable`1[System.Int32],A.B]");
    cr_expect_str_eq(out.data, "System.ValueTuple<int?, A.B>");
    buffer_free(&out);
}
