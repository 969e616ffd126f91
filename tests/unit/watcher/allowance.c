#include "watcher/allowance.h"

#include "base/clock.h"
#include "support/expect.h"

static allowance_level review(allowance *allowed, double spare_fds, bool are_open, int at_s) {
    headroom room = headroom_unknown();
    room.of[RESOURCE_FDS] = (gauge){1000 - spare_fds, 1000};
    error why;
    allowance_review(allowed, &room, ALLOW_METERS, are_open, at_s * NS_PER_S, &why);
    return allowed->level;
}

Test(allowance, sessions_are_kept_with_less_room_than_opens_them_and_come_back_after_a_rest) {
    allowance allowed = {0};
    cr_expect_eq(review(&allowed, 15, false, 0), ALLOW_NOTHING);
    cr_expect_eq(review(&allowed, 30, false, 1), ALLOW_COUNTERS);
    cr_expect_eq(review(&allowed, 50, true, 2), ALLOW_METERS);
    cr_expect_eq(review(&allowed, 15, true, 3), ALLOW_METERS);
    cr_expect_eq(review(&allowed, 10, true, 4), ALLOW_COUNTERS);
    cr_expect_eq(review(&allowed, 5, true, 5), ALLOW_NOTHING);
    cr_expect_eq(review(&allowed, 500, false, 6), ALLOW_NOTHING);
    cr_expect_eq(review(&allowed, 500, false, 60), ALLOW_METERS);
}

Test(allowance, what_is_unknown_forbids_nothing) {
    allowance allowed = {0};
    cr_expect_eq(review(&allowed, NAN, false, 0), ALLOW_METERS);
}
