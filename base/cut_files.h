/* Dumps and the target's libraries are mapped, and someone may cut one short meanwhile. */
#pragma once

/* From now on a page that its file has lost reads as zeros, which every reader takes for a missing
 * part. `on_first` is called once, from a signal handler. */
void cut_files_survive(void (*on_first)(void));
