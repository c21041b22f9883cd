#include "process/remote_calls.h"

#include <errno.h>
#include <linux/rseq.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "probe/own_calls.h"
#include "process/tracee.h"

enum {
	// The vDSO ends with section headers and padding, which nothing runs.
	CODE_ROOM = 320,
	ENTRY_SIZE = 7,
	SYSCALL_SIZE = 2,
	ERRNO_MAX = 4095
};

enum register_number {
	RAX,
	RCX,
	RDX,
	RBX,
	RSI = 6,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

bool remote_calls_hold(const struct mapping *vdso, uint64_t pc)
{
	return pc < vdso->end && pc >= vdso->end - CODE_ROOM;
}

static void put_load(struct buffer *code, enum register_number target, uint64_t value)
{
	buffer_put_u8(code, 0x48 | target >> 3); // movabs
	buffer_put_u8(code, 0xb8 | (target & 7));
	buffer_put_u64(code, value);
}

// Does for an interrupted system call what the kernel would.
static struct user_regs_struct restarted(const struct paused_thread *thread)
{
	struct user_regs_struct registers = thread->registers;
	uint64_t errnum = paused_thread_in_syscall(thread) ? -registers.rax : 0;

	if (errnum >= RESTART_IF_ASKED && errnum <= RESTART_WITH_BLOCK) {
		registers.rax =
			errnum == RESTART_WITH_BLOCK ? SYS_restart_syscall : registers.orig_rax;
		registers.rip -= SYSCALL_SIZE;
	}
	return registers;
}

// One for each `enum result_use`. What is guarded travels in %r13 to %r15, and so is set together
// with the call itself.
static const uint8_t entries[][ENTRY_SIZE] = {
	{ 0x0f, 0x05, 0x49, 0x89, 0xc5, 0xeb, 3 * ENTRY_SIZE }, // syscall; mov %rax, %r13; jmp
	{ 0x0f, 0x05, 0x49, 0x89, 0xc7, 0xeb, 2 * ENTRY_SIZE }, // syscall; mov %rax, %r15; jmp
	{ 0x0f, 0x05, 0x48, 0x89, 0x03, 0xeb, 1 * ENTRY_SIZE }, // syscall; mov %rax, (%rbx); jmp
	{ 0x0f, 0x05, 0x0f, 0x1f, 0x44, 0, 0 },                 // syscall; nop
};

static const uint8_t release_guarded[] = {
	0x4c, 0x89,       0xef, 0x4c, 0x89, 0xf6,       // mov %r13, %rdi; mov %r14, %rsi
	0xb8, SYS_munmap, 0,    0,    0,    0x0f, 0x05, // mov $NUMBER, %eax; syscall
	0x4c, 0x89,       0xff,                         // mov %r15, %rdi
	0xb8, SYS_close,  0,    0,    0,    0x0f, 0x05, // mov $NUMBER, %eax; syscall
};

// None of this changes the flags. The signal mask comes before the code.
static struct error *write_code(const struct remote_calls *calls, uint64_t address)
{
	static const uint8_t system_call[] = { 0x0f, 0x05 }, jump[] = { 0xff, 0x25, 0, 0, 0, 0 };
	const struct user_regs_struct saved = restarted(calls->thread);
	CLEANUP(buffer_deinit) struct buffer code = { 0 };

	buffer_put_u64(&code, calls->signal_mask);
	buffer_put(&code, entries, sizeof(entries));
	buffer_put(&code, release_guarded, sizeof(release_guarded));
	put_load(&code, RAX, SYS_rt_sigprocmask);
	put_load(&code, RDI, SIG_SETMASK);
	put_load(&code, RSI, address);
	put_load(&code, RDX, 0);
	put_load(&code, R10, sizeof(calls->signal_mask));
	buffer_put(&code, system_call, sizeof(system_call));
	put_load(&code, RAX, saved.rax);
	put_load(&code, RCX, saved.rcx);
	put_load(&code, RDX, saved.rdx);
	put_load(&code, RSI, saved.rsi);
	put_load(&code, RDI, saved.rdi);
	put_load(&code, R8, saved.r8);
	put_load(&code, R9, saved.r9);
	put_load(&code, R10, saved.r10);
	put_load(&code, R11, saved.r11);
	put_load(&code, R12, saved.r12);
	put_load(&code, R13, saved.r13);
	put_load(&code, R14, saved.r14);
	put_load(&code, R15, saved.r15);
	put_load(&code, RBX, saved.rbx);
	buffer_put(&code, jump, sizeof(jump));
	buffer_put_u64(&code, saved.rip);
	return process_memory_write(calls->memory, address, code.bytes, code.size);
}

// The kernel would abort the thread's restartable sequence, but will find it running our code.
static struct error *abort_sequence(const struct process_memory *memory,
				    struct paused_thread *thread)
{
	uint64_t area = tracee_rseq(thread->tid).area, address = 0;
	struct rseq_cs sequence;

	if (area)
		TRY(process_memory_read(memory, area + offsetof(struct rseq, rseq_cs), &address,
					sizeof(address)));
	if (address &&
	    process_memory_read_some(memory, address, &sequence, sizeof(sequence)) ==
		    sizeof(sequence) &&
	    thread->registers.rip - sequence.start_ip < sequence.post_commit_offset)
		thread->registers.rip = sequence.abort_ip;
	return NULL;
}

static struct user_regs_struct registers_for(const struct remote_calls *calls, long number)
{
	struct user_regs_struct registers = calls->thread->registers;

	registers.rip = calls->code + calls->next_use * sizeof(*entries);
	registers.r12 = (registers.rip + SYSCALL_SIZE) ^ OWN_CALL_KEY;
	registers.r13 = calls->guarded.address;
	registers.r14 = calls->guarded.size;
	registers.r15 = (uint64_t)calls->guarded.fd;
	registers.rbx = calls->result_address;
	registers.orig_rax = UINT64_MAX;
	registers.rax = (uint64_t)number;
	return registers;
}

struct error *remote_calls_init(struct remote_calls *calls, const struct process_memory *memory,
				struct paused_thread *thread, const struct mapping *vdso)
{
	*calls = (struct remote_calls){ memory, thread, .guarded.fd = -1,
					.next_use = RESULT_IS_UNUSED };
	if (!vdso)
		return error_remedy(error_new("it has no vDSO"), "boot without vdso=0");
	uint64_t room = vdso->end - CODE_ROOM;

	TRY(abort_sequence(memory, thread));
	TRY(tracee_load_signal_mask(thread->tid, &calls->signal_mask));
	TRY(write_code(calls, room));
	calls->code = room + sizeof(calls->signal_mask);
	calls->vdso_offset = room - vdso->start;

	// Signals are blocked only once the thread is sure to unblock them.
	const struct user_regs_struct idle = registers_for(calls, SYS_getpid);

	TRY(tracee_store_registers(thread->tid, &idle));
	return tracee_store_signal_mask(thread->tid, UINT64_MAX);
}

void remote_calls_guard_mapping(struct remote_calls *calls, uint64_t size)
{
	calls->next_use = RESULT_IS_MAPPING;
	calls->guarded.size = size;
}

void remote_calls_guard_descriptor(struct remote_calls *calls)
{
	calls->next_use = RESULT_IS_DESCRIPTOR;
}

void remote_calls_store_result(struct remote_calls *calls, uint64_t address)
{
	calls->next_use = RESULT_IS_STORED;
	calls->result_address = address;
}

// The thread is stopped before it would have done this itself.
static struct error *use_result(struct remote_calls *calls, enum result_use use, uint64_t result)
{
	if (use == RESULT_IS_MAPPING)
		calls->guarded.address = result;
	if (use == RESULT_IS_DESCRIPTOR)
		calls->guarded.fd = (int)result;
	return use == RESULT_IS_STORED ? process_memory_write(calls->memory, calls->result_address,
							      &result, sizeof(result))
				       : NULL;
}

struct error *remote_call(struct remote_calls *calls, const char *name, long number,
			  const uint64_t arguments[SYSCALL_ARGUMENTS], uint64_t *result)
{
	struct user_regs_struct registers = registers_for(calls, number);
	enum result_use use = calls->next_use;
	pid_t tid = calls->thread->tid;

	calls->next_use = RESULT_IS_UNUSED;
	registers.rdi = arguments[0];
	registers.rsi = arguments[1];
	registers.rdx = arguments[2];
	registers.r10 = arguments[3];
	registers.r8 = arguments[4];
	registers.r9 = arguments[5];
	TRY(tracee_store_registers(tid, &registers));
	TRY(tracee_step_to_syscall(tid));
	TRY(tracee_step_to_syscall(tid));
	TRY(tracee_load_registers(tid, &registers));
	TRY(use_result(calls, use, registers.rax));
	if (registers.rax >= (uint64_t)-ERRNO_MAX) {
		errno = (int)-registers.rax;
		return error_errno("%s failed inside the program", name);
	}
	if (result)
		*result = registers.rax;
	return NULL;
}

// The kernel restarts a system call only on the way out of a stop like the one that it was in.
void remote_calls_deinit(struct remote_calls *calls)
{
	if (!calls->code)
		return;
	// Every 64-bit process has the same vDSO as we do.
	const uint8_t *original = (const uint8_t *)getauxval(AT_SYSINFO_EHDR) + calls->vdso_offset;
	pid_t tid = calls->thread->tid;

	error_free(tracee_stop_again(tid));
	error_free(tracee_store_signal_mask(tid, calls->signal_mask));
	error_free(paused_thread_store(calls->thread));
	error_free(process_memory_write(calls->memory, calls->code - sizeof(calls->signal_mask),
					original, CODE_ROOM));
	calls->code = 0;
}
