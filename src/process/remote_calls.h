// Makes system calls inside a process that is stopped at the end of its exec.
//
// They run from a few bytes written into the unused end of a code page. Those bytes go on to the
// program's entry point, so the program starts unharmed even if the recorder is killed midway.
#pragma once

#include <stdint.h>
#include <sys/user.h>

#include "base/error.h"
#include "process/process_memory.h"

#include "trace/syscall.h"

enum {
	REMOTE_CODE_SIZE = 24
};

struct remote_calls {
	const struct process_memory *memory;
	struct user_regs_struct registers; // what the program will start with
	uint64_t code;                     // 0 until `remote_calls_begin`
	uint8_t replaced[REMOTE_CODE_SIZE];
};

struct error *remote_calls_init(struct remote_calls *calls, const struct process_memory *memory);

// `spare` is REMOTE_CODE_SIZE executable bytes that the program does not use.
struct error *remote_calls_begin(struct remote_calls *calls, uint64_t spare);

// A call that fails is an error that names it.
struct error *remote_call(struct remote_calls *calls, const char *name, long number,
			  const uint64_t arguments[SYSCALL_ARGUMENTS], uint64_t *result);

#define REMOTE_CALL(calls, name, result, ...)                                                      \
	remote_call(calls, #name, SYS_##name, (const uint64_t[SYSCALL_ARGUMENTS]){ __VA_ARGS__ },  \
		    result)

// Restores the registers and the code.
void remote_calls_deinit(struct remote_calls *calls);
