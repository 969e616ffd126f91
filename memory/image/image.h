/* The address space of a process, as far as we have it. Every read is bounded: what is not there
 * reads as missing, or as zero. One thread at a time may use an image. */
#pragma once

#include "base/cursor.h"

typedef enum {
    MACHINE_X64,
    MACHINE_ARM64,
} image_machine;

#ifdef __aarch64__
#define IMAGE_OWN_MACHINE MACHINE_ARM64
#else
#define IMAGE_OWN_MACHINE MACHINE_X64
#endif

#define IMAGE_REGISTER_COUNT 32

typedef struct {
    int id;     /* the kernel's, in the pid namespace of whoever wrote the dump */
    int signal; /* that it was getting; else 0 */
    uint64_t ip, sp, fp;
    /* The general ones, numbered as instructions encode them: rax, rcx, rdx, rbx, rsp... or x0...
     */
    uint64_t registers[IMAGE_REGISTER_COUNT];
} image_thread;

/* A part of a file that the process had mapped. */
typedef struct {
    uint64_t start, end, offset;
    const char *path; /* the target's text */
} image_mapping;

typedef struct {
    image_machine machine;
    int pid;
    image_thread *threads;
    size_t thread_count;
    image_mapping *mappings; /* by address */
    size_t mapping_count;
    const uint8_t *start;         /* of the dump's file, as we have it in memory */
    uint64_t size, missing_bytes; /* of the dump's file, and what was cut from its end */
} image_facts;

typedef struct image image;

const image_facts *image_get_facts(const image *space);
/* Accepts NULL. */
void image_free(image *space);

/* Of a running process: forgets what was read, and reads the pages in use again. */
void image_refresh(image *space);

/* The bytes from `address` on that lie together, valid as long as the image; empty if missing. */
span image_at(image *space, uint64_t address);
/* Copies up to the first byte that is missing, and returns how many it has copied. */
size_t image_read_some(image *space, uint64_t address, void *out, size_t size);
/* False, with `out` zeroed, unless all of it is there. */
bool image_read(image *space, uint64_t address, void *out, size_t size);
/* `size` bytes in one piece, copied if need be and valid as long as the image; else empty. */
span image_view(image *space, uint64_t address, size_t size);
/* The first address from there on that the dump itself holds; UINT64_MAX if there is none. */
uint64_t image_next_present(const image *space, uint64_t address);
/* NULL if no file is mapped there. */
const image_mapping *image_mapping_at(const image *space, uint64_t address);

#define IMAGE_READER(name, type)                                                                   \
    static inline type name(image *space, uint64_t address) {                                      \
        type value;                                                                                \
        image_read(space, address, &value, sizeof value);                                          \
        return value;                                                                              \
    }
IMAGE_READER(image_u8, uint8_t)
IMAGE_READER(image_u16, uint16_t)
IMAGE_READER(image_u32, uint32_t)
IMAGE_READER(image_u64, uint64_t)
#undef IMAGE_READER

/* For the sources of images. */

typedef struct {
    uint64_t address;
    span bytes;
} image_segment;

typedef struct {
    image_facts facts; /* the image frees its two arrays, but not the paths */
    image_segment *segments;
    size_t segment_count;
    void *context;
    /* A mapping's bytes from its file, for pages that the segments lack; empty to refuse. It is
     * asked once for each mapping. Any function may be NULL. */
    span (*read_mapping)(void *context, image *space, const image_mapping *mapping);
    /* For a source with no segments: as image_at. */
    span (*read_page)(void *context, uint64_t address);
    void (*refresh)(void *context);
    void (*close)(void *context);
} image_source;

/* Takes the arrays, which may be in any order. */
image *image_new(image_source source);
