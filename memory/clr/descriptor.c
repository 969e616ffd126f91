#include "memory/clr/descriptor.h"

#include "base/memory.h"

#include <cjson/cJSON.h>
#include <stdlib.h>

#define MAX_JSON_BYTES (1 << 20)
#define MAX_OFFSET UINT16_MAX

struct clr_descriptor {
    image *space;
    cJSON *json;
    uint64_t pointers;
};

clr_descriptor *clr_descriptor_read(image *space, uint64_t address) {
    struct {
        char magic[8];
        uint32_t flags, json_size;
        uint64_t json;
        uint32_t pointer_count, padding;
        uint64_t pointers;
    } head;
    if (!image_read(space, address, &head, sizeof head) ||
        memcmp(head.magic, "DNCCDAC", sizeof head.magic) != 0 || head.json_size > MAX_JSON_BYTES)
        return NULL;
    span text = image_view(space, head.json, head.json_size);
    cJSON *json = text.size ? cJSON_ParseWithLength((const char *)text.data, text.size) : NULL;
    if (!json)
        return NULL;
    clr_descriptor *descriptor = must_alloc(sizeof *descriptor);
    *descriptor = (clr_descriptor){space, json, head.pointers};
    return descriptor;
}

void clr_descriptor_free(clr_descriptor *descriptor) {
    if (descriptor)
        cJSON_Delete(descriptor->json);
    free(descriptor);
}

static const cJSON *find(const clr_descriptor *descriptor, const char *section, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(descriptor ? descriptor->json : NULL, section), name);
}

/* A value stands alone, or first in an array that also has its type. */
static const cJSON *bare(const cJSON *value) {
    return cJSON_IsArray(value) ? value->child : value;
}

static bool is_offset(const cJSON *value) {
    return cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble <= MAX_OFFSET;
}

uint32_t clr_described_offset(const clr_descriptor *descriptor, const char *type, const char *field,
                              uint32_t otherwise) {
    const cJSON *value =
        bare(cJSON_GetObjectItemCaseSensitive(find(descriptor, "types", type), field));
    return is_offset(value) ? (uint32_t)value->valueint : otherwise;
}

uint64_t clr_described_global(const clr_descriptor *descriptor, const char *name,
                              uint64_t otherwise) {
    const cJSON *slot = bare(bare(find(descriptor, "globals", name)));
    uint64_t address =
        descriptor && is_offset(slot)
            ? image_u64(descriptor->space, descriptor->pointers + 8 * (uint64_t)slot->valueint)
            : 0;
    return address ? address : otherwise;
}

const char *clr_described_text(const clr_descriptor *descriptor, const char *name) {
    return cJSON_GetStringValue(bare(find(descriptor, "globals", name)));
}
