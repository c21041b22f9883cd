// How a process ended that is no child of ours, where the kernel tells: through a pidfd since Linux
// 6.15, and before that only while it is a zombie.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct exit_watch {
	pid_t pid;
	int fd; // a pidfd, or -1
	bool has_ended;
	bool leader_left; // before its other threads, so that its status may not be the process's
};

#define NO_EXIT_WATCH ((struct exit_watch){ .fd = -1 })

void exit_watch_init(struct exit_watch *watch, pid_t pid);
void exit_watch_deinit(struct exit_watch *watch);

// Updates `has_ended`, which stays false without a pidfd.
void exit_watch_poll(struct exit_watch *watch);

// For a process that has ended: its status as waitpid would give it, or -1.
int exit_watch_status(const struct exit_watch *watch);
