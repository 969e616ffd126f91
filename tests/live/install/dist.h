/* What scripts/release has built. What is not there skips the test. */
#pragma once

const char *release_binary(void);

/* The file beside that one which matches the shell pattern. */
const char *dist_file(const char *pattern);

/* As Debian calls it, such as amd64. */
const char *native_architecture(void);

/* These give the folder that holds bin/ and share/. */
const char *unpack_tarball(const char *architecture);
const char *unpack_deb(const char *architecture);

/* Streams a real runtime's counters, and dumps it when a rule fires. */
void check_main_job(const char *program);
