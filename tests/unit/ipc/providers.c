#include "ipc/wire/providers.h"

#include "support/expect.h"
#include "support/seeded.h"

Test(providers, follow_dotnet_traces_grammar) {
    provider_list list = {0};
    error failure;
    cr_assert(providers_parse(&list, "A,B:0x1F:5:k=v;x=y,b:20", &failure) && list.count == 2);
    cr_expect(list.items[0].keywords == 0 && list.items[0].level == 4);
    cr_expect(list.items[1].keywords == 0x3F && list.items[1].level == 5);
    expect_text(list.items[1].arguments, "k=v;x=y");
    providers_free(&list);
}

Test(providers, bad_ones_are_refused) {
    const char *const texts[] = {"", ":1", "A:zz", "A:1:loud", "A:11112222333344445"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        provider_list list = {0};
        error failure;
        cr_expect(!providers_parse(&list, texts[i], &failure) && failure.code == ERROR_USAGE, "%s",
                  texts[i]);
        providers_free(&list);
    }
}

Test(providers, any_text_gives_sound_providers_or_a_cause) {
    static const char letters[] = "AAb0x15::,,;=*\" ";
    seeded random = {31};
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char text[24] = {0};
        for (size_t i = seeded_below(&random, sizeof text); i-- > 0;)
            text[i] = letters[seeded_below(&random, sizeof letters - 1)];
        provider_list list = {0};
        error failure;
        bool is_accepted = providers_parse(&list, text, &failure);
        bool is_sound = is_accepted ? list.count > 0 : failure.cause[0] != 0;
        for (size_t i = 0; i < list.count; i++)
            is_sound &= list.items[i].name[0] && list.items[i].level <= 5;
        if (!is_sound)
            cr_assert_fail("%s", text);
        accepted += is_accepted;
        providers_free(&list);
    }
    cr_expect_gt(accepted, 100);
}
