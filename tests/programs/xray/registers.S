// Bare sleds of each kind, and a caller that sets every register before one and reads it after.

.macro sled name, kind
	.globl \name
	.p2align 1
\name:
	.pushsection xray_instr_map, "a"
	.quad \name - .
	.quad \name - .
	.byte \kind, 1, 2
	.zero 13
	.popsection
.endm

.macro jump_sled name, kind
	sled \name, \kind
	.byte 0xeb, 9
	.fill 9, 1, 0x90
	ret
.endm

.macro event_sled name, kind, size, trampoline
	sled \name, \kind
	.byte 0xeb, \size
	call \trampoline
	.fill \size - 5, 1, 0x90
	ret
.endm

	.text
	jump_sled entry_sled, 0
	sled exit_sled, 1
	ret
	.fill 10, 1, 0x90
	jump_sled tail_sled, 2
	jump_sled argument_sled, 3
	event_sled custom_sled, 4, 15, __xray_CustomEvent
	event_sled typed_sled, 5, 20, __xray_TypedEvent

// Offsets in struct registers.
#define MASKS 2048
#define GENERAL 2112
#define FLAGS 2232

#define LOW 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro move instruction, register, place, direction
	.ifc \direction, load
	\instruction \place(%rip), \register
	.else
	\instruction \register, \place(%rip)
	.endif
.endm

.macro move_vectors direction, set, width
	cmpl $32, \width(%rip)
	je 2f
	ja 3f
	.irp n, LOW
	move movups, %xmm\n, \set+64*\n, \direction
	.endr
	jmp 4f
2:	.irp n, LOW
	move vmovups, %ymm\n, \set+64*\n, \direction
	.endr
	jmp 4f
3:	.irp n, LOW, HIGH
	move vmovups, %zmm\n, \set+64*\n, \direction
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	move kmovw, %k\n, \set+MASKS+8*\n, \direction
	.endr
4:
.endm

.macro move_general direction, set, registers:vararg
	.set offset, GENERAL
	.irp register, \registers
	move mov, %\register, \set+offset, \direction
	.set offset, offset + 8
	.endr
.endm

#define CALLER_SAVED rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11

// void pass_through(void (*sled)(void), long misalignment)
	.globl pass_through
pass_through:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	mov %rsp, saved_stack(%rip)
	mov %rdi, target(%rip)
	sub %rsi, %rsp
	cmpl $16, cpu_width(%rip)
	je 1f
	vzeroupper
1:	move_vectors load, before, used_width
	cmpl $0, uses_x87(%rip)
	je 1f
	fldt x87_before(%rip)
	fldt x87_before+16(%rip)
1:	push before+FLAGS(%rip)
	popf
	move_general load, before, CALLER_SAVED, rbx, rbp, r12, r13, r14, r15
	call *target(%rip)
	move_general store, after, CALLER_SAVED, rbx, rbp, r12, r13, r14, r15
	pushf
	pop after+FLAGS(%rip)
	cmpl $0, uses_x87(%rip)
	je 1f
	fstpt x87_after+16(%rip)
	fstpt x87_after(%rip)
1:	move_vectors store, after, cpu_width
	mov saved_stack(%rip), %rsp
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret

// A handler that changes all that the ABI lets it.
	.globl scramble
scramble:
	incl handled(%rip)
	lea 8(%rsp), %rax
	and $15, %eax
	or %eax, misaligned(%rip)
	fnclex
	.rept 8
	fld1
	.endr
	.rept 8
	fstp %st
	.endr
	fnstsw %ax
	and $0x40, %eax // a stack fault
	or %eax, x87_overflowed(%rip)
	move_vectors load, junk, cpu_width
	move_general load, junk, CALLER_SAVED
	ret

	.lcomm saved_stack, 8
	.lcomm target, 8
	.section .note.GNU-stack, "", @progbits
