// Puts the probe into a process that is stopped at its exec, and patches what is mapped so far:
// the executable and its loader. The loader's hook brings in the libraries later.
#pragma once

#include "sources/functions/patcher.h"
#include "sources/functions/shared_pool.h"

struct injection_options {
	bool tsc;
	bool wait_when_full;
	bool may_suspend_seccomp; // in a program that is already running
	uint64_t patience_ticks;
};

// One executed program, and every process forked from it.
struct injection {
	struct shared_pool pool;
	uint64_t home, cookie;
	uint32_t key_offset;
	struct stack_range main_stack;
	ino_t executable_inode;
};

// `failures` receives an error for each library left unpatched. After an error, the process can
// still run, untraced.
struct error *injection_init(struct injection *injection, pid_t pid, struct modules *modules,
			     const struct injection_options *options, error_list *failures);
void injection_deinit(struct injection *injection);
