/* Headless chromium, with no network. */
#pragma once

#include "support/child.h"

/* Its stdout is the document once its scripts have run, and its stderr has the console. Skips the
 * test without chromium. */
child *load_in_browser(const char *path);
