// Starts the command in two steps, so that it can be seized between its fork and its exec.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127
};

struct launch {
	pid_t pid;
	char *path; // the command, looked up in PATH
	int channel;
};

// The child inherits the caller's signal handling, limits and descriptors as they are now.
// `user` is a name or number; NULL means the caller, or under sudo the user who ran it.
struct error *launch_init(struct launch *launch, char *const *command, const char *user);

// Lets the child go on to its exec.
void launch_proceed(struct launch *launch);

bool launch_has_executed(const struct launch *launch);

// Once the child has ended: why it could not execute the command, or NULL if it did.
struct error *launch_failure(struct launch *launch);

// A child that has not been let go on ends here.
void launch_deinit(struct launch *launch);

// Searches PATH as a shell does. The caller frees the result.
char *find_command(const char *name);
