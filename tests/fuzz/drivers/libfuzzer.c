/* Usage: fuzzer --TARGET [LIBFUZZER_OPTION]... [FOLDER]...
 * libFuzzer leaves alone what starts with two dashes. */
#include "mutator.h"
#include "targets.h"

enum {
    CHOICE_BYTES = 3
};

static const fuzz_target *target;

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    const char *first = *count > 1 ? (*arguments)[1] : "";
    target = fuzz_choose(first + strspn(first, "-"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target->run((span){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    /* Among thousands of bytes, those that choose the reader and the writer would seldom change. */
    if (seed % 16 == 0 && size >= CHOICE_BYTES && size <= most) {
        data[size - 1 - seed / 16 % CHOICE_BYTES] = (uint8_t)(seed >> 8);
        return size;
    }
    size_t changed = 0;
    if (target->framing == FRAMED_AS_NETTRACE && seed % 4)
        changed = mutate_nettrace(data, size, most, seed);
    else if (target->framing == FRAMED_AS_MSGPACK && seed % 2)
        changed = mutate_msgpack(data, size, most, seed);
    return changed ? changed : LLVMFuzzerMutate(data, size, most);
}
