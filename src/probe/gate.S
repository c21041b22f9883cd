// The probe's fast path, and its doors into C.
//
// An event is committed by moving the ring's head. A signal handler may trace at any point in
// between, and may never return, so nothing is reserved and every store is a compare-and-exchange:
// if the handler used the slot or moved the head, the store fails and the event is written again.
// Only this thread writes the ring, so none of them needs a lock prefix.

#include "probe/offsets.h"

#define SAVED 64 // the eight words that the gate pushes

	.section .header, "a"
	.globl probe_start
	.hidden probe_start
probe_start: // struct probe_header
	.long gate, gate_end, event_entry, hook_entry
	.long key_loaded - 4, writers_loaded - 8, slow_event_address, slow_hook_address
	.long slow_event, slow_hook

.macro restore
	pop %rax
	add $127, %al // sets the overflow flag as it was
	sahf
	pop %r8
	pop %rdi
	pop %rsi
	pop %rbx
	pop %rdx
	pop %rcx
	pop %rax
.endm

	.text
	.p2align 6
gate:
event_entry:
	push %rax
	push %rcx
	push %rdx
	push %rbx
	push %rsi
	push %rdi
	push %r8
	lahf
	seto %al
	push %rax
.Lretry:
	mov %fs:0x7fffffff, %eax
key_loaded:
	movabs $0, %rsi
writers_loaded:
	and $THREAD_ID_LIMIT - 1, %eax
	movzwl WRITERS_TO_BY_KEY(%rsi, %rax, 2), %eax
	shl $WRITER_SHIFT, %eax
	add %rax, %rsi
	mov WRITERS_TO_HEADS(%rsi), %r8
	cmp WRITER_LIMIT(%rsi), %r8
	jae .Lslow
	mov WRITER_MASK(%rsi), %edi
	and %r8d, %edi
	add WRITER_SLOTS(%rsi), %rdi
	mov SAVED + STUB_WORD(%rsp), %ebx
	lea SAVED + STUB_STACK(%rsp), %rcx
	shl $32, %rbx
	shl $16, %rcx
	rdtsc
	or %rax, %rbx
	mov %dx, %cx
	mov (%rdi), %rax
	mov 8(%rdi), %rdx
	cmp WRITERS_TO_HEADS(%rsi), %r8 // so the old contents are no committed event
	jne .Lretry
	cmpxchg16b (%rdi)
	jne .Lretry
	mov %r8, %rax
	add $16, %r8
	cmpxchg %r8, WRITERS_TO_HEADS(%rsi)
	jne .Lretry
	restore
	ret $STUB_STACK - 8
.Lslow:
	restore
	jmp *slow_event_address(%rip)

hook_entry:
	jmp *slow_hook_address(%rip)

	.p2align 3
slow_event_address:
	.quad 0
slow_hook_address:
	.quad 0
gate_end:

// Calls `function(struct saved_registers *)`. The C code uses no vector or x87 register.
.macro door function
	pushf
	push %rax
	push %rcx
	push %rdx
	push %rsi
	push %rdi
	push %r8
	push %r9
	push %r10
	push %r11
	push %rbp
	mov %rsp, %rbp
	mov %rsp, %rdi
	and $-16, %rsp
	cld
	call \function
	mov %rbp, %rsp
	pop %rbp
	pop %r11
	pop %r10
	pop %r9
	pop %r8
	pop %rdi
	pop %rsi
	pop %rdx
	pop %rcx
	pop %rax
	popf
	ret $STUB_STACK - 8
.endm

slow_event:
	door probe_event
slow_hook:
	door probe_hook

	.section .note.GNU-stack, "", @progbits
