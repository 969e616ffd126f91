#include "capture/rotation.h"

#include "base/text.h"
#include "capture/destination.h"
#include "capture/job.h"
#include "support/expect.h"
#include "support/seeded.h"

Test(rotation, knows_every_name_that_we_give_and_not_its_neighbours) {
    const char *const pieces[] = {"Shop", "-", "7", ".", "-1-20200101T000000Z-", "ü", ".dmp", NULL};
    const char *const suffixes[] = {"1", "baseline", "manual12", "crash"};
    const char *const tails[] = {".gz", ".", ".1x", "x"};
    seeded random = {17};
    buffer app = {0};
    buffer name = {0};
    const char *time = NULL;
    for (size_t round = 0; round < 3000; round++) {
        seeded_join(&random, &app, pieces, 5);
        destination_name_capture(&name, ".", buffer_text(&app), 42, 1800000000000,
                                 suffixes[round % 4],
                                 capture_extension(round % CAPTURE_KIND_COUNT,
                                                   round % 2 ? SOURCE_MEMORY : SOURCE_RUNTIME));
        buffer_add_text(&name, round % 5 ? "" : ".2");
        cr_assert(rotation_knows_name(name.data, &time) && text_starts_with(time, "-2027"), "%s",
                  name.data);
        buffer_add_text(&name, tails[seeded_below(&random, 4)]);
        cr_assert_not(rotation_knows_name(name.data, &time), "%s", name.data);
        seeded_damage(&random, &name);
        rotation_knows_name(buffer_text(&name), &time);
    }
    buffer_free(&app);
    buffer_free(&name);
}
