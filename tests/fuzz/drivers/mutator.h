/* Changes that leave the framing sound, which a change to the bytes hardly ever does. Each returns
 * the new size, or 0 if it has left `data` as it was. */
#pragma once

#include <stddef.h>
#include <stdint.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Changes, drops or repeats one record, and puts the sizes around it right. */
size_t mutate_nettrace(uint8_t *data, size_t size, size_t most, unsigned seed);

/* Puts extreme numbers in the place of some of a recording's. */
size_t mutate_msgpack(uint8_t *data, size_t size, size_t most, unsigned seed);
