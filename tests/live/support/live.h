/* The one header that a live test includes. */
#pragma once

#include <criterion/criterion.h>
#include <signal.h>

#include "support/app.h"
#include "support/check.h"
#include "support/child.h"
#include "support/clrwatch.h"
#include "support/csv.h"
#include "support/dumps.h"
#include "support/files.h"
#include "support/json.h"
#include "support/samples.h"
#include "support/scratch.h"
#include "support/streams.h"
#include "support/text.h"
#include "support/tmux.h"

/* A Criterion test that starts in an empty scratch folder and leaves nothing behind.
 * Sanitizers are checked in the test itself, because a teardown cannot fail it. */
#define LIVE_TEST(suite, name)                                                                     \
    static void suite##_##name##_body(void);                                                       \
    Test(suite, name, .fini = live_end, .timeout = 180) {                                          \
        live_begin();                                                                              \
        suite##_##name##_body();                                                                   \
        children_check_sanitizers();                                                               \
    }                                                                                              \
    static void suite##_##name##_body(void)

void live_begin(void);
void live_end(void);
