/* What an assembly's PE image says of its portable PDB. */
#pragma once

#include "memory/metadata/pdb.h"

typedef struct {
    void *context;
    /* Replaces `out` with up to `size` bytes from that distance into the image. */
    void (*read)(void *context, uint64_t offset, size_t size, buffer *out);
    bool is_flat; /* laid out as its file is, rather than by RVA */
} pe_image;

typedef struct {
    uint8_t id[PDB_ID_BYTES];
    char path[PDB_MAX_PATH + 1];             /* at the time of the build */
    uint32_t id_offset;                      /* where in the image the id was found */
    uint32_t embedded_offset, embedded_size; /* 0 unless the image holds the PDB */
} debug_directory;

/* False if it names no portable PDB. */
bool debug_directory_read(const pe_image *assembly, debug_directory *found);
