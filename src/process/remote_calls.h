// Makes system calls inside a process, on a thread that is stopped.
//
// They run from a few bytes written into the unused end of the vDSO. Those bytes go on to restore
// the thread, so the program is unharmed even if the recorder is killed midway.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "process/mappings.h"
#include "process/pause.h"
#include "process/process_memory.h"
#include "trace/syscall.h"

enum result_use {
	RESULT_IS_MAPPING,
	RESULT_IS_DESCRIPTOR,
	RESULT_IS_STORED,
	RESULT_IS_UNUSED,
};

struct remote_calls {
	const struct process_memory *memory;
	struct paused_thread *thread; // whose registers, as they are at the end, it goes on with
	uint64_t signal_mask;
	uint64_t code; // or 0
	size_t vdso_offset;
	// What the thread unmaps and closes if the recorder is killed. Changes hold from the next
	// call.
	struct {
		uint64_t address, size;
		int fd;
	} guarded;
	enum result_use next_use;
	uint64_t result_address;
};

// Whether a thread at `pc` is still on its way out of calls that a killed recorder made.
bool remote_calls_hold(const struct mapping *vdso, uint64_t pc);

struct error *remote_calls_init(struct remote_calls *calls, const struct process_memory *memory,
				struct paused_thread *thread, const struct mapping *vdso);

// These three say what becomes of the next call's result, even if the recorder is killed.
void remote_calls_guard_mapping(struct remote_calls *calls, uint64_t size);
void remote_calls_guard_descriptor(struct remote_calls *calls);
void remote_calls_store_result(struct remote_calls *calls, uint64_t address);

// A call that fails is an error that names it.
struct error *remote_call(struct remote_calls *calls, const char *name, long number,
			  const uint64_t arguments[SYSCALL_ARGUMENTS], uint64_t *result);

#define REMOTE_CALL(calls, name, result, ...)                                                      \
	remote_call(calls, #name, SYS_##name, (const uint64_t[SYSCALL_ARGUMENTS]){ __VA_ARGS__ },  \
		    result)

// Restores the thread and the code.
void remote_calls_deinit(struct remote_calls *calls);
