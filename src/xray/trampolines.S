// From a sled to its handler, and back with the registers as they were.
//
// A sled may stand where any register is live: clang has calling conventions that keep nearly all,
// and puts tail sleds between a comparison and its jump. So the flags and every general register
// that a handler may change are saved. Usually xmm0 to xmm15 are all the rest. If there is an x87
// result or a wider vector, XSAVE keeps everything, which is several times slower.

#include <cet.h>

#include "xray/trampolines.h"
#include "xray/vector_state.h"

#define PUSHED 80 // what `begin` pushes below %rbp
#define X87_TOP 0x3800
#define UPPER_PARTS 0x44 // of ymm0 to ymm15, and of zmm0 to zmm15
#define THREE_WAY_OR 0xfe
#define XSAVE_HEADER 512
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

.macro begin name
	.globl \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	_CET_ENDBR
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	push %rax
	lahf
	seto %al
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro load_id_and type
	mov 8(%rbp), %rax
	mov SLED_ID_OFFSET - SLED_CALL_SIZE(%rax), %edi
	mov $\type, %esi
.endm

.macro function_trampoline name, type, rest=.Lcall_at_function
	.hidden \name
	begin \name
	load_id_and \type
	mov weft_xray_handler(%rip), %r11
	jmp \rest
	end \name
.endm

// The compiler's own sled calls these by name, in the midst of a function.
.macro event_trampoline name, handler
	begin \name
	mov %rdx, %r8
	mov \handler(%rip), %r11
	jmp .Lcall_keeping_everything
	end \name
.endm

	.text
	function_trampoline weft_xray_entry, 0
	function_trampoline weft_xray_exit, 1, .Lcall_at_exit
	function_trampoline weft_xray_tail, 2
	event_trampoline __xray_CustomEvent, weft_xray_custom_handler
	event_trampoline __xray_TypedEvent, weft_xray_typed_handler

	.hidden weft_xray_entry_with_argument
	begin weft_xray_entry_with_argument
	mov %rdi, %r8
	load_id_and 3
	mov weft_xray_argument_handler(%rip), %r11
	test %r11, %r11
	cmovz weft_xray_handler(%rip), %r11
	jmp .Lcall_at_function
	end weft_xray_entry_with_argument

// The rest of every trampoline. It calls %r11, unless that is null, with %rdi, %rsi and %r8.
	.type weft_xray_call_handler, @function
	.p2align 4
weft_xray_call_handler:
	.cfi_startproc
	.cfi_def_cfa %rbp, 16
	.cfi_offset %rbp, -16
.Lcall_at_exit:
	fnstsw %ax
	test $X87_TOP, %ax
	jnz .Lcall_keeping_everything
.Lcall_at_function:
	test %r11, %r11
	jz .Lreturn
	sub $16 * 16 + 32, %rsp
	and $-32, %rsp
	.irp n, VECTORS
	movaps %xmm\n, 16 * \n(%rsp)
	.endr
	mov weft_xray_upper_test(%rip), %eax
	cmp $UPPER_TEST_ZMM, %eax
	ja .Lask_xgetbv
	jb .Ltest_ymm

	// No calling convention passes or keeps anything in zmm16 or the masks.
	vporq %zmm0, %zmm1, %zmm16
	.irp pair, "%zmm2, %zmm3", "%zmm4, %zmm5", "%zmm6, %zmm7", "%zmm8, %zmm9", \
		"%zmm10, %zmm11", "%zmm12, %zmm13", "%zmm14, %zmm15"
	vpternlogq $THREE_WAY_OR, \pair, %zmm16
	.endr
	vptestmq %zmm16, %zmm16, %k1
	kmovw %k1, %eax
	test $0xfc, %al // all but the lowest two words
	jnz .Lkeep_everything

.Lcall_with_avx:
	vzeroupper
	mov %r8, %rdx
	call *%r11
	vzeroupper // those zeros may be part of a value
.Lrestore_xmm:
	.irp n, VECTORS
	movaps 16 * \n(%rsp), %xmm\n
	.endr
.Lreturn:
	lea -PUSHED(%rbp), %rsp
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
	add $127, %al // sets the overflow flag as it was
	sahf
	pop %rax
	.cfi_remember_state
	pop %rbp
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
	.cfi_restore_state

.Lask_xgetbv:
	mov $1, %ecx
	xgetbv
	test $UPPER_PARTS, %al
	jz .Lcall_with_avx
	jmp .Lkeep_everything

.Ltest_ymm:
	cmp $UPPER_TEST_NONE, %eax
	je .Lcall_without_avx
	vmovaps %ymm15, 16 * 16(%rsp)
	.irp n, VECTORS
	vorps %ymm\n, %ymm15, %ymm15
	.endr
	vextractf128 $1, %ymm15, %xmm15
	vptest %xmm15, %xmm15
	jz .Lcall_with_avx
	vmovaps 16 * 16(%rsp), %ymm15
	jmp .Lkeep_everything

.Lcall_without_avx:
	mov %r8, %rdx
	call *%r11
	jmp .Lrestore_xmm

.Lcall_keeping_everything:
	test %r11, %r11
	jz .Lreturn
.Lkeep_everything:
	mov weft_xray_state_size(%rip), %eax
	sub %rax, %rsp
	and $-64, %rsp
	mov weft_xray_state_parts(%rip), %eax
	test %eax, %eax
	jz .Lwithout_xsave
	xor %edx, %edx
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7 // XSAVE leaves most of its header alone, and XRSTOR checks it
	mov %rdx, XSAVE_HEADER + 8 * \n(%rsp)
	.endr
	xsave64 (%rsp)
	emms // the handler is owed an empty x87 stack
	mov %r8, %rdx
	call *%r11
	mov weft_xray_state_parts(%rip), %eax
	xor %edx, %edx
	xrstor64 (%rsp)
	jmp .Lreturn

.Lwithout_xsave:
	fxsave64 (%rsp)
	emms
	mov %r8, %rdx
	call *%r11
	fxrstor64 (%rsp)
	jmp .Lreturn
	end weft_xray_call_handler

	.section .note.GNU-stack, "", @progbits
