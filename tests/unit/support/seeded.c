#include "support/seeded.h"

uint64_t seeded_next(seeded *random) {
    random->state = random->state * 6364136223846793005U + 1442695040888963407U;
    return random->state ^ random->state >> 29;
}

size_t seeded_below(seeded *random, size_t bound) {
    return (size_t)(seeded_next(random) >> 16) % bound;
}

void seeded_damage(seeded *random, buffer *bytes) {
    for (size_t count = 1 + seeded_below(random, 4); count && bytes->size; count--) {
        size_t at = seeded_below(random, bytes->size);
        size_t how = seeded_below(random, 10);
        if (how == 0) {
            buffer_truncate(bytes, at);
        } else if (how == 1) {
            memmove(bytes->data + at, bytes->data + at + 1, bytes->size - at - 1);
            buffer_truncate(bytes, bytes->size - 1);
        } else {
            bytes->data[at] = (char)(how < 5 ? 0xff : seeded_next(random) >> 32);
        }
    }
}

void seeded_join(seeded *random, buffer *out, const char *const *pieces, size_t most) {
    size_t choices = 1;
    while (pieces[choices])
        choices++;
    buffer_truncate(out, 0);
    for (size_t count = seeded_below(random, most + 1); count; count--)
        buffer_add_text(out, pieces[seeded_below(random, choices)]);
}
