// Hooks on functions of the loader, libc and the unwinder.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "probe/capture.h"
#include "probe/emit.h"
#include "probe/identity.h"
#include "probe/kernel.h"
#include "probe/stub_abi.h"
#include "probe/syscall_hooks.h"

enum {
	JUMP_BUFFER_SP = 6,
	GLIBC_POINTER_GUARD = 0x30,
	GLIBC_POINTER_ROTATION = 17,
};

static bool map_stubs(const struct module_note *note)
{
	long address =
		kernel_call(SYS_mmap, (long)note->stubs, note->stubs_size, PROT_READ | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);

	return address == (long)note->stubs;
}

// Returns whether the recorder has more to do.
static bool obey_notes(struct module_notes *notes)
{
	bool mapped = false;

	for (uint64_t i = 0; i < notes->count; i++) {
		struct module_note *note = &notes->items[i];

		if (note->state == MODULE_WANTS_MAP) {
			note->state = map_stubs(note) ? MODULE_MAPPED : MODULE_UNPLACED;
			mapped = true;
		} else if (note->state == MODULE_WANTS_UNMAP) {
			kernel_call(SYS_munmap, (long)note->stubs, note->stubs_size, 0, 0, 0);
			note->state = MODULE_FREE;
		}
	}
	return mapped;
}

static bool have_libraries_patched(void)
{
	do
		if (emit_request(record_entry(RECORD_ASK_PATCH, NULL, 0)) != REQUEST_ANSWERED)
			return false;
	while (obey_notes(&home()->state.modules));
	return true;
}

// The loader holds its lock here, so the notes have one user.
static void libraries_changed(void)
{
	bool *are_missed = &home()->state.libraries_missed;

	if (!SHARED_LOAD(*are_missed)) {
		if (have_libraries_patched())
			return;
		SHARED_STORE(*are_missed, true);
	}
	SHARED_ADD(home()->pool.control.missed_libraries, 1);
}

// `sp` is where a call made from the landing place would keep its return address.
static void land(uint64_t sp)
{
	emit((struct entry){ .word = record_word(RECORD_LANDING, 0), .sp = sp });
}

static void land_in_jump_buffer(const uint64_t *buffer)
{
	uint64_t sp = buffer[JUMP_BUFFER_SP];

	if (home()->config.glibc)
		sp = (sp >> GLIBC_POINTER_ROTATION | sp << (64 - GLIBC_POINTER_ROTATION)) ^
		     thread_word(GLIBC_POINTER_GUARD);
	if (sp >> 47 == 0)
		land(sp - sizeof(sp));
}

static void land_in_context(const ucontext_t *context)
{
	land((uint64_t)context->uc_mcontext.gregs[REG_RSP] - sizeof(uint64_t));
}

static void context_made(const ucontext_t *context)
{
	union record_payload made = { .stack = { (uint64_t)context->uc_stack.ss_sp,
						 context->uc_stack.ss_size } };

	emit(RECORD_ENTRY(RECORD_COROUTINE_STACK, made, stack));
}

// The program never reads the text itself, so a bad pointer must do no harm.
static __attribute__((noinline)) void mark(uint64_t address)
{
	struct record_text record;
	size_t length = 0;

	record.truncated = address != 0;
	for (uint64_t at = address; address && recorder_alive(); at++, length++) {
		if ((at == address || at % PROBE_PAGE == 0) && !kernel_can_read(at))
			break;
		record.text[length] = *(const volatile char *)at;
		record.truncated = record.text[length];
		if (!record.truncated || length == RECORD_TEXT_MAX)
			break;
	}
	record.text[length] = '\0';
	emit(record_entry(RECORD_TEXT, (const struct slot *)&record,
			  (offsetof(struct record_text, text) + length) / sizeof(struct slot) + 1));
}

void probe_hook(struct saved_registers *registers)
{
	switch ((enum probe_hook)registers->word) {
	case HOOK_LOADER:
		libraries_changed();
		break;
	case HOOK_LONGJMP:
		land_in_jump_buffer((const uint64_t *)registers->rdi);
		break;
	case HOOK_MAKECONTEXT:
		context_made((const ucontext_t *)registers->rdi);
		break;
	case HOOK_SETCONTEXT:
		land_in_context((const ucontext_t *)registers->rdi);
		break;
	case HOOK_SWAPCONTEXT:
		land_in_context((const ucontext_t *)registers->rsi);
		break;
	case HOOK_STACK_MARK:
		land(saved_sp(registers));
		break;
	case HOOK_SYSCALL:
		registers->rcx = recorder_alive() ? before_system_call(registers) : SEQUEL_NONE;
		break;
	case HOOK_EXEC_FAILED:
		emit_request(record_entry(RECORD_ASK_RELEASE, NULL, 0));
		break;
	case HOOK_VALUES:
		capture_values(registers);
		break;
	case HOOK_MARK:
		mark(registers->rdi);
		break;
	case HOOK_SNAPSHOT:
		emit(record_entry(RECORD_SNAPSHOT, NULL, 0));
		break;
	case HOOK_VFORK_RETURNED:
		identity_unshare();
		break;
	}
}
