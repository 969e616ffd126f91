/* A single-file app writes a dump by forking itself as createdump. On .NET 8 and 9 that copy does
 * not exit when it is done. It answers on the diagnostics socket in the app's place, keeps the
 * app's files and ports open, and outlives it. The app's own server waits until the copy has ended.
 */
#pragma once

#include "target/target.h"

/* After a dump: kills such copies. Sets `warning` if there was one. It reads all of /proc. */
void stray_copy_end(const target *dumped, error *warning);
