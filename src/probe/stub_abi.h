// How a stub calls the probe:
//
//	lea  -128(%rsp), %rsp		keeps the red zone
//	push $WORD
//	call ENTRY			returns with `ret $136`
//
// The probe keeps every register and the flags. For the event entry, WORD is a site, and the stub
// must run with %rsp pointing at the function's return address. For the hook entry it is a hook.
#pragma once

#include <stdint.h>

enum site_kind {
	SITE_ENTER,
	SITE_RETURN,
	SITE_TAIL,
	SITE_ENTER_ONLY, // no exit will follow
};

enum {
	SITE_KIND_BITS = 2,
	SITE_FUNCTION_LIMIT = 1 << 24,
};

static inline uint32_t site_word(uint32_t function, enum site_kind kind)
{
	return function << SITE_KIND_BITS | kind;
}

static inline uint32_t site_function_of(uint32_t word)
{
	return word >> SITE_KIND_BITS;
}

static inline enum site_kind site_kind_of(uint32_t word)
{
	return (enum site_kind)(word & ((1 << SITE_KIND_BITS) - 1));
}

enum probe_hook {
	// At the first instruction of a function.
	HOOK_LOADER,      // _dl_debug_state
	HOOK_LONGJMP,     // longjmp, _longjmp, siglongjmp, __longjmp_chk
	HOOK_MAKECONTEXT, // makecontext
	HOOK_SETCONTEXT,  // setcontext
	HOOK_SWAPCONTEXT, // swapcontext
	HOOK_STACK_MARK,  // functions that throw or catch: only time and %rsp count
	// Just before a `syscall`, with its registers loaded. It leaves an `enum syscall_sequel` in
	// %rcx, which the instruction destroys anyway.
	HOOK_SYSCALL,
	// Just after one, as the sequel asks.
	HOOK_EXEC_FAILED,
	HOOK_VFORK_RETURNED,
	// In place of an event whose values are wanted: see recipe.h.
	HOOK_VALUES,
	// In place of a NOP from weft/weft.h.
	HOOK_MARK, // the text is in %rdi
	HOOK_SNAPSHOT,
};

enum syscall_sequel {
	SEQUEL_NONE,  // go back to the original instruction, where a signal can unwind
	SEQUEL_EXEC,  // make the call in the stub, then HOOK_EXEC_FAILED
	SEQUEL_VFORK, // make the call in the stub, then HOOK_VFORK_RETURNED unless %rax is 0
};

// The x86-64 system calls that HOOK_SYSCALL must see: clone, fork, vfork, execve, sigaltstack,
// prctl, exit_group, unshare, setns, seccomp, execveat, rseq and clone3. Others are harmless to
// hook, except exit, which may run with no stack, and rt_sigreturn.
#define HOOKED_SYSCALLS 56, 57, 58, 59, 131, 157, 231, 272, 308, 317, 322, 334, 435
