// Runs a command in a temporary folder, and sees that neither outlives weft.
//
// Between weft and the command stands a process in a session of its own, the keeper. It waits for a
// pipe from weft to close, which happens however weft ends: by Ctrl-C, a closed output or SIGKILL.
// Then it ends the command with all its children, and removes the folder.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct keeper {
	char *folder;
	pid_t pid; // 0 until it is started
	int lifeline;
};

struct kept_command {
	char *const *arguments; // the first is an absolute path
	char *const *settings;  // NAME=VALUE, to add to the environment
	int log;                // its standard output and error
	int inherited;          // the one other descriptor that it gets
};

// Makes the folder.
struct error *keeper_init(struct keeper *keeper);

struct error *keeper_start(struct keeper *keeper, const struct kept_command *command);

// Waits until the command and the folder are gone. Harmless on all zeroes.
void keeper_deinit(struct keeper *keeper);
