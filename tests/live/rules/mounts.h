/* Mounts that only this test and the processes it starts afterwards can see. They need root. */
#pragma once

/* Returns the path of an empty tmpfs. `size` is as for mount, such as 2m. */
const char *mount_memory_folder(const char *size);

/* Covers the cgroup mounts with plain files that give this test's cgroup these figures. */
void pretend_cgroup(double limit, double usage);

/* After that, covers them so that the cgroup reads as frozen. */
void pretend_frozen(void);
