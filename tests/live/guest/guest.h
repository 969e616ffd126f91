/* A real kernel under qemu, whose shell the test drives. The file `init` has that shell's
 * functions, and docs/guest.md the rest. What is not installed skips the test. */
#pragma once

#include "support/live.h"

enum {
    MEBIBYTE = 1 << 20
};

/* A live test with a guest of its own. Its timeout allows for a machine that is very busy. */
#define GUEST_TEST(suite, name)                                                                    \
    static void suite##_##name##_body(void);                                                       \
    Test(suite, name, .fini = live_end, .timeout = 3600) {                                         \
        live_begin();                                                                              \
        guest_boot();                                                                              \
        suite##_##name##_body();                                                                   \
    }                                                                                              \
    static void suite##_##name##_body(void)

/* Runs a line of shell that must succeed, and returns what it printed. */
#define GUEST(...) guest_run_at(__FILE__, __LINE__, format(__VA_ARGS__))
#define GUEST_NUMBER(...) guest_number_at(__FILE__, __LINE__, format(__VA_ARGS__))

typedef struct {
    int status;
    const char *output; /* stdout and stderr */
} guest_result;

void guest_boot(void);

/* Ends every process of the last case. Failures name the new one. */
void guest_begin_case(const char *name);

guest_result guest_try(const char *command);
const char *guest_run_at(const char *file, int line, const char *command);
double guest_number_at(const char *file, int line, const char *command);

/* The guest's folder has one dump, which is whole, and no trace of another in the making. */
void guest_check_dump_in(const char *folder);

/* The app still answers, and gets all the way out when it returns from Main. */
void guest_check_app_survived(void);
