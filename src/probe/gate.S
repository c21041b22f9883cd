// The probe's fast path, and its doors into C.
//
// An event is committed by moving the ring's head. A signal handler may trace at any point before
// that, and may never return, so nothing is reserved, and an interrupted write must not go on.
//
// Where libc has registered restartable sequences, the kernel sees to that, and the stores are
// plain. Elsewhere each is a compare-and-exchange, which fails if a handler has used the slot or
// moved the head; only this thread writes the ring, so none needs a lock prefix. Either way, an
// interrupted event is written again by the slow path.

#include "probe/offsets.h"

#define SAVED 48 // the six words that the gate pushes
#define FETCH_DISTANCE 1024 // the recorder's core holds the lines that it has read

	.section .header, "a"
	.globl probe_start
	.hidden probe_start
probe_start: // struct probe_header
	.long gate, gate_end, event_entry, hook_entry
	.long key_loaded - 4, writers_loaded - 8, slow_event_address, slow_hook_address
	.long sequence_start_address, sequence_abort_address
	.long slow_event, slow_hook, sequence_start, sequence_abort

.macro restore_flags
	add $127, %al // sets the overflow flag as it was
	sahf
.endm

.macro restore
	pop %rax
	restore_flags
	pop %rdi
	pop %rsi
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
	push %rsi
	push %rdi
	lahf
	seto %al
	push %rax
	mov %fs:0x7fffffff, %eax
key_loaded:
	movabs $0, %rsi
writers_loaded:
	and $THREAD_ID_LIMIT - 1, %eax
	movzwl WRITERS_TO_BY_KEY(%rsi, %rax, 2), %eax
	shl $WRITER_SHIFT, %eax
	add %rax, %rsi
	mov WRITER_SEQUENCE(%rsi), %rcx
	test %rcx, %rcx
	jz .Lexchange
	lea sequence(%rip), %rax
	mov %rax, %fs:(%rcx)
sequence_start:
	mov WRITERS_TO_HEADS(%rsi), %rdi
	cmp WRITER_LIMIT(%rsi), %rdi
	jae sequence_abort
	and WRITER_MASK(%rsi), %edi
	add WRITER_SLOTS(%rsi), %rdi
	prefetchw FETCH_DISTANCE(%rdi)
	mov SAVED + STUB_WORD(%rsp), %eax
	mov %eax, 4(%rdi)
	rdtsc
	mov %eax, (%rdi)
	lea SAVED + STUB_STACK(%rsp), %rax
	shl $16, %rax
	mov %dx, %ax
	mov %rax, 8(%rdi)
	addq $16, WRITERS_TO_HEADS(%rsi)
sequence_end:
	movq $0, %fs:(%rcx) // the kernel reads it while it is set, and this gate may be unmapped
	restore
	ret $STUB_STACK - 8

.Lexchange:
	push %rbx
	push %r8
	mov WRITERS_TO_HEADS(%rsi), %r8
	cmp WRITER_LIMIT(%rsi), %r8
	jae .Lexchange_failed
	mov WRITER_MASK(%rsi), %edi
	and %r8d, %edi
	add WRITER_SLOTS(%rsi), %rdi
	mov 16 + SAVED + STUB_WORD(%rsp), %ebx
	lea 16 + SAVED + STUB_STACK(%rsp), %rcx
	shl $32, %rbx
	shl $16, %rcx
	prefetchw FETCH_DISTANCE(%rdi)
	rdtsc
	or %rax, %rbx
	mov %dx, %cx
	mov (%rdi), %rax
	mov 8(%rdi), %rdx
	cmp WRITERS_TO_HEADS(%rsi), %r8 // so the old contents are no committed event
	jne .Lexchange_failed
	cmpxchg16b (%rdi)
	jne .Lexchange_failed
	mov %r8, %rax
	add $16, %r8
	cmpxchg %r8, WRITERS_TO_HEADS(%rsi)
	jne .Lexchange_failed
	pop %r8
	pop %rbx
	restore
	ret $STUB_STACK - 8
.Lexchange_failed:
	pop %r8
	pop %rbx
	jmp .Lslow

	.long SEQUENCE_SIGNATURE
sequence_abort:
	movq $0, %fs:(%rcx)
.Lslow:
	restore
	jmp *slow_event_address(%rip)

hook_entry:
	jmp *slow_hook_address(%rip)

	.p2align 5
sequence: // struct rseq_cs
	.long 0, 0
sequence_start_address:
	.quad 0, sequence_end - sequence_start
sequence_abort_address:
	.quad 0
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

// Once the recorder has gone, every event comes this way, for as long as the program runs.
slow_event:
	push %rax
	lahf
	seto %al
	testl $FUTEX_OWNER_MASK, probe_start + HOME_TO_RECORDER(%rip)
	jnz .Lrecorder_lives
	restore_flags
	pop %rax
	ret $STUB_STACK - 8
.Lrecorder_lives:
	restore_flags
	pop %rax
	door probe_event
slow_hook:
	door probe_hook

	.section .note.GNU-stack, "", @progbits
