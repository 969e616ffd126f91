/* Usage: fuzz_replay TARGET FILE... */
#include "base/file.h"
#include "base/memory.h"
#include "targets.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    if (count < 3) {
        fputs("Usage: fuzz_replay TARGET FILE...\n", stderr);
        return 2;
    }
    const fuzz_target *target = fuzz_choose(arguments[1]);
    for (int i = 2; i < count; i++) {
        buffer file = {0};
        if (!file_read_at(AT_FDCWD, arguments[i], 1U << 30, &file)) {
            perror(arguments[i]);
            buffer_free(&file);
            return 1;
        }
        puts(arguments[i]);
        fflush(stdout);
        /* Without the buffer's slack, a read past the end shows. */
        uint8_t *exact = memcpy(must_alloc(file.size), buffer_text(&file), file.size);
        target->run((span){exact, file.size});
        free(exact);
        buffer_free(&file);
    }
    return 0;
}
