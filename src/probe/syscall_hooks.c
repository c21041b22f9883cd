#include "probe/syscall_hooks.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "probe/emit.h"
#include "probe/identity.h"
#include "probe/kernel.h"
#include "probe/sequence.h"

static enum syscall_sequel before_clone(uint64_t flags, uint64_t thread_pointer)
{
	if (!(flags & CLONE_THREAD)) {
		const struct writer *writer = identity_writer();

		if (writer)
			home()->state.forker_pid = writer->pid;
	}
	sequence_before_clone();
	if (flags & CLONE_NEWPID)
		home()->state.foreign_ids = true;
	if (!(flags & CLONE_VM))
		return SEQUEL_NONE;
	if (flags & CLONE_SETTLS) {
		// libc has the kernel store the new thread's id.
		if (!(flags & CLONE_PARENT_SETTID))
			identity_share_with(thread_pointer);
		return SEQUEL_NONE;
	}
	identity_share();
	return flags & CLONE_VFORK ? SEQUEL_VFORK : SEQUEL_NONE;
}

static enum syscall_sequel before_clone3(uint64_t address)
{
	struct clone_args args;

	if (!kernel_read_argument(&args, address, CLONE_ARGS_SIZE_VER0))
		return SEQUEL_NONE;
	if (args.flags & CLONE_SETTLS && args.tls > args.stack)
		identity_expect_thread(args.tls, args.stack);
	return before_clone(args.flags, args.tls);
}

static enum syscall_sequel before_exec(uint64_t directory_fd, uint64_t path)
{
	union record_payload target = { .exec = { path, (int32_t)directory_fd } };

	if (emit_request(RECORD_ENTRY(RECORD_ASK_SEIZE, target, exec)) != REQUEST_UNWRITTEN)
		return SEQUEL_EXEC;
	SHARED_ADD(home()->pool.control.missed_execs, 1);
	return SEQUEL_NONE;
}

static void before_sigaltstack(uint64_t address)
{
	union record_payload change = { 0 };
	stack_t stack;

	if (!kernel_read_argument(&stack, address, sizeof(stack)))
		return;
	if (!(stack.ss_flags & SS_DISABLE))
		change.stack = (struct record_stack){ (uint64_t)stack.ss_sp, stack.ss_size };
	emit(RECORD_ENTRY(RECORD_SIGNAL_STACK, change, stack));
}

static void before_rename(uint64_t address)
{
	union record_payload change = { 0 };

	if (kernel_read_argument(change.name.text, address, sizeof(change.name.text)))
		emit(RECORD_ENTRY(RECORD_NAME, change, name));
}

static void before_exit(uint64_t code)
{
	union record_payload status = { .value = { (uint8_t)code } };

	emit(RECORD_ENTRY(RECORD_EXIT, status, value));
}

static void before_rseq(const struct saved_registers *registers)
{
	if (sequence_note_call(registers->rdi, (uint32_t)registers->rdx, (uint32_t)registers->r10))
		return;
	struct writer *writer = identity_writer();

	if (writer)
		writer->sequence = 0;
}

// From here on, reading the TSC would raise SIGSEGV.
static void give_up_clock(void)
{
	struct writer *writer = identity_writer();

	home()->state.coarse = true;
	if (writer)
		writer->limit = 0;
}

static void before_seccomp(bool strict)
{
	// Last chance to ask the kernel who we are.
	identity_writer();
	if (strict)
		give_up_clock();
	kernel_forbid();
}

static void before_prctl(const struct saved_registers *registers)
{
	uint32_t option = (uint32_t)registers->rdi;
	uint64_t value = registers->rsi;

	if (option == PR_SET_NAME)
		before_rename(value);
	else if (option == PR_SET_TSC && value == PR_TSC_SIGSEGV)
		give_up_clock();
	else if (option == PR_SET_SECCOMP && (value == SECCOMP_MODE_STRICT || registers->rdx))
		before_seccomp(value == SECCOMP_MODE_STRICT);
}

// libseccomp tests for features with calls that must fail, and those install nothing.
static void before_seccomp_call(const struct saved_registers *registers)
{
	uint32_t operation = (uint32_t)registers->rdi, flags = (uint32_t)registers->rsi;

	if (operation == SECCOMP_SET_MODE_STRICT && !flags)
		before_seccomp(true);
	else if (operation == SECCOMP_SET_MODE_FILTER && registers->rdx)
		before_seccomp(false);
}

enum syscall_sequel before_system_call(const struct saved_registers *registers)
{
	switch ((uint32_t)registers->rax) {
	case SYS_fork:
		return before_clone(0, 0);
	case SYS_vfork:
		return before_clone(CLONE_VM | CLONE_VFORK, 0);
	case SYS_clone:
		return before_clone(registers->rdi, registers->r8);
	case SYS_clone3:
		return before_clone3(registers->rdi);
	case SYS_execve:
		return before_exec((uint64_t)AT_FDCWD, registers->rdi);
	case SYS_execveat:
		return before_exec(registers->rdi, registers->rsi);
	case SYS_unshare:
		home()->state.foreign_ids |= !!(registers->rdi & CLONE_NEWPID);
		break;
	case SYS_setns:
		home()->state.foreign_ids |= !(int)registers->rsi || registers->rsi & CLONE_NEWPID;
		break;
	case SYS_sigaltstack:
		before_sigaltstack(registers->rdi);
		break;
	case SYS_prctl:
		before_prctl(registers);
		break;
	case SYS_seccomp:
		before_seccomp_call(registers);
		break;
	case SYS_rseq:
		before_rseq(registers);
		break;
	case SYS_exit_group:
		before_exit(registers->rdi);
		break;
	default:
		break;
	}
	return SEQUEL_NONE;
}
