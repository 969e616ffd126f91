#include "watcher/allowance.h"

#include "base/clock.h"

/* Else a target whose room swings would have its sessions opened and closed without end. */
#define REST_AFTER_FALL_NS (30 * NS_PER_S)

bool allowance_review(allowance *self, const headroom *room, allowance_level wanted, bool are_open,
                      int64_t now_ns, error *why) {
    static const work_kind to_open[] = {
        [ALLOW_COUNTERS] = WORK_COUNTERS, [ALLOW_METERS] = WORK_METERS};
    static const work_kind to_keep[] = {
        [ALLOW_COUNTERS] = WORK_KEEP_COUNTERS, [ALLOW_METERS] = WORK_KEEP_METERS};
    allowance_level held = are_open ? self->level : ALLOW_NOTHING;
    allowance_level level = wanted;
    if (now_ns < self->rise_after_ns && self->level < level)
        level = self->level;
    bool has_room = true;
    while (level > ALLOW_NOTHING &&
           !headroom_allows(room, level <= held ? to_keep[level] : to_open[level], why)) {
        has_room = false;
        level--;
    }
    if (level < held && !has_room)
        self->rise_after_ns = now_ns + REST_AFTER_FALL_NS;
    self->level = level;
    return has_room;
}
