#include "analysis/interned.h"

#include "base/memory.h"

#include <stdlib.h>
#include <uthash.h>

struct interned_key {
    UT_hash_handle hh;
    uint32_t number;
    uint8_t bytes[];
};

uint32_t interned_find(const interned *set, span key) {
    interned_key *found = NULL;
    HASH_FIND(hh, set->by_bytes, key.data, (unsigned)key.size, found);
    return found ? found->number : NOT_INTERNED;
}

uint32_t interned_add(interned *set, span key) {
    uint32_t number = interned_find(set, key);
    if (number != NOT_INTERNED)
        return number;
    interned_key *added = must_alloc(sizeof *added + key.size + 1);
    memcpy(added->bytes, key.data, key.size);
    added->number = (uint32_t)set->count;
    HASH_ADD_KEYPTR(hh, set->by_bytes, added->bytes, (unsigned)key.size, added);
    set->items = array_reserve(set->items, &set->capacity, set->count + 1, sizeof(interned_key *));
    set->items[set->count++] = added;
    set->bytes += sizeof *added + key.size;
    return added->number;
}

uint32_t interned_add_up_to(interned *set, span key, size_t most) {
    return set->count < most ? interned_add(set, key) : interned_find(set, key);
}

span interned_get(const interned *set, uint32_t number) {
    return (span){set->items[number]->bytes, set->items[number]->hh.keylen};
}

void interned_free(interned *set) {
    HASH_CLEAR(hh, set->by_bytes);
    for (size_t i = 0; i < set->count; i++)
        free(set->items[i]);
    free(set->items);
    *set = (interned){0};
}
