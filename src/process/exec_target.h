// Looks at what a thread is about to execute, before it is seized. The kernel withholds set-uid
// rights from a program that starts under ptrace, so seizing such a one would change what it does.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// `directory_fd` and `path` are as given to execveat. Scripts are followed to their interpreters.
bool exec_gains_privileges(pid_t tid, int directory_fd, const char *path);
