/* What is kept of the texts that name a process, with their NUL. The rest is cut. */
#pragma once

#define PROCESS_NAME_SIZE 256
#define RUNTIME_VERSION_SIZE 64
