/* What the files in examples/deploy ask for, read from them so that they cannot drift. */
#pragma once

#include <stdint.h>

#include "support/live.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))

typedef struct {
    uid_t user;
    gid_t group;
    uint64_t capabilities;
} privileges;

typedef struct {
    privileges granted;
    const char *const *arguments;
    const char *volume; /* its one writable folder, or NULL */
    mode_t volume_mode;
    const char *port;
} deployment;

const char *example_path(const char *name);

/* What follows the first `key` in the file, up to the end of the line. */
const char *example_value(const char *name, const char *key);

/* The words of the Dockerfile's ENTRYPOINT or CMD. */
const char *const *dockerfile_words(const char *instruction);

deployment dockerfile(void);
deployment sidecar(void);
deployment daemonset(void);
deployment systemd_unit(void);
