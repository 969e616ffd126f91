/* Checks on dump files. */
#pragma once

/* An ELF core file that holds all its segments, and that only its owner can read. */
void check_whole_dump(const char *path);

/* The folder has this many dumps, the first of them whole, and no trace of one in the making. */
void check_dumps_in(const char *folder, unsigned count);

/* Instances of `type`, as the official dotnet-dump counts them. Skips the test without it. */
long count_objects_in_dump(const char *path, const char *type);

/* A DOTNET_ROOT of .NET 8 whose createdump is the shell script `script`. That can run the real one
 * as "$0.real". */
const char *runtime_with_createdump(const char *script);

/* Returns the file's path, which has no extension: a dump is known by its content. */
const char *dump_process(const char *pid, const char *type);

/* What the official dotnet-dump prints for one of SOS's commands. */
const char *run_sos(const char *path, const char *command);
/* What tests/apps/Oracle, which uses ClrMD, prints. */
const char *run_oracle(const char *const *arguments);

/* With fewer heaps than processors, .NET 10's DAC leaves out the other processors' handles. */
#define FIXED_HEAP_COUNT "DOTNET_GCDynamicAdaptationMode=0"

/* Returns its pid, once it sleeps. */
const char *powershell_start(void);
/* The Web app, which has begun to send itself requests without end. Returns its pid. */
const char *web_start_under_load(int runtime);
