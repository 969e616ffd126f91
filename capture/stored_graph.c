#include "capture/stored_graph.h"

#include "base/file.h"
#include "capture/gcdump/writer.h"

#include <errno.h>

static void write_piece(void *context, buffer *piece) {
    stored_graph *file = context;
    if (file->failure.code)
        return;
    size_t written = file_write_all(file->fd, piece->data, piece->size);
    file->bytes += written;
    if (written != piece->size)
        error_set(&file->failure, errno == ENOSPC || errno == EDQUOT ? ERROR_NO_ROOM : ERROR_IO,
                  "cannot write the snapshot: %s", strerror(errno));
}

static void store(void *context, const heap_contents *heap) {
    stored_graph *file = context;
    gcdump_write(heap, (gcdump_sink){file, write_piece}, &file->failure);
}

heap_store stored_graph_store(stored_graph *file) {
    return (heap_store){file, store};
}
