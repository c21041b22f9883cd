#include "process/remote_calls.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>

#include "probe/own_calls.h"
#include "process/tracee.h"

enum {
	USER_CODE_SEGMENT_64 = 0x33,
	SYSCALL_SIZE = 2,
	ERRNO_MAX = 4095
};

static struct error *transfer_registers(enum __ptrace_request direction, pid_t tid,
					struct user_regs_struct *registers)
{
	if (ptrace(direction, tid, NULL, registers))
		return error_errno("cannot reach the registers of process %d", tid);
	return NULL;
}

struct error *remote_calls_init(struct remote_calls *calls, const struct process_memory *memory)
{
	*calls = (struct remote_calls){ .memory = memory };
	// The exec stop is inside execve, whose return would overwrite a register.
	TRY(tracee_step_to_syscall(memory->tid));
	TRY(transfer_registers(PTRACE_GETREGS, memory->tid, &calls->registers));
	if (calls->registers.cs != USER_CODE_SEGMENT_64)
		return error_new("it is a 32-bit program, and weft patches only x86-64 code");
	return NULL;
}

struct error *remote_calls_begin(struct remote_calls *calls, uint64_t spare)
{
	// Of the registers at entry, the ABI gives meaning only to %rsp and %rdx.
	uint8_t code[REMOTE_CODE_SIZE] = {
		0x0f, 0x05,             // syscall
		0x31, 0xd2,             // xor %edx, %edx
		0xff, 0x25, 0, 0, 0, 0, // jmp *0(%rip)
	};

	memcpy(code + 10, &calls->registers.rip, sizeof(calls->registers.rip));
	TRY(process_memory_read(calls->memory, spare, calls->replaced, sizeof(code)));
	TRY(process_memory_write(calls->memory, spare, code, sizeof(code)));
	calls->code = spare;
	return NULL;
}

struct error *remote_call(struct remote_calls *calls, const char *name, long number,
			  const uint64_t arguments[SYSCALL_ARGUMENTS], uint64_t *result)
{
	struct user_regs_struct registers = calls->registers;
	pid_t tid = calls->memory->tid;

	registers.rip = calls->code;
	registers.r12 = (calls->code + SYSCALL_SIZE) ^ OWN_CALL_KEY;
	registers.rax = (uint64_t)number;
	registers.rdi = arguments[0];
	registers.rsi = arguments[1];
	registers.rdx = arguments[2];
	registers.r10 = arguments[3];
	registers.r8 = arguments[4];
	registers.r9 = arguments[5];
	TRY(transfer_registers(PTRACE_SETREGS, tid, &registers));
	TRY(tracee_step_to_syscall(tid));
	TRY(tracee_step_to_syscall(tid));
	TRY(transfer_registers(PTRACE_GETREGS, tid, &registers));
	if (registers.rax >= (uint64_t)-ERRNO_MAX) {
		errno = (int)-registers.rax;
		return error_errno("%s failed inside the program", name);
	}
	if (result)
		*result = registers.rax;
	return NULL;
}

void remote_calls_deinit(struct remote_calls *calls)
{
	if (!calls->code)
		return;
	error_free(transfer_registers(PTRACE_SETREGS, calls->memory->tid, &calls->registers));
	error_free(process_memory_write(calls->memory, calls->code, calls->replaced,
					sizeof(calls->replaced)));
	calls->code = 0;
}
