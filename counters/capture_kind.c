#include "counters/capture_kind.h"

#define AS_FACTS(constant, noun, moves_memory, ...) {#noun, moves_memory},
static const struct {
    const char *noun;
    bool moves_memory;
} kinds[] = {CAPTURE_KINDS(AS_FACTS)};

const char *capture_noun(capture_kind kind) {
    return kind < CAPTURE_KIND_COUNT ? kinds[kind].noun : "capture";
}

bool capture_moves_memory(capture_kind kind) {
    return kinds[kind].moves_memory;
}
