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
