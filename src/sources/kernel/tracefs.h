// Opens the kernel's tracing file systems. One that is not mounted gets a read-only mount that is
// attached nowhere, and ends with its descriptor.
#pragma once

#define TRACEFS "/sys/kernel/tracing"

// Each returns a folder for `openat`, or -1 with errno set.
int tracefs_open(void);
int debugfs_open(void);
