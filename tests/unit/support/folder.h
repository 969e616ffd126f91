/* A scratch folder, which is the working directory from folder_enter to folder_leave. */
#pragma once

void folder_enter(void);
void folder_leave(void);

/* Makes the folders on the way. */
void folder_write(const char *path, const char *text);
