// A shared library of hand-made sleds, hooked functions and system calls, which tests patch and run.

.macro function name
	.p2align 4
	.globl \name
	.type \name, @function
\name:
.L\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

// Lists the next byte as a sled. The kinds are entry, exit, tail, entry with arguments, and event.
.macro listed name, kind, version=2
.Lsled\@:
	.pushsection xray_instr_map, "aw"
	.if \version == 2
	.quad .Lsled\@ - .
	.quad .L\name - .
	.else
	.quad .Lsled\@, \name
	.endif
	.byte \kind, 0, \version
	.zero 13
	.popsection
.endm

.macro jump_sled name, kind, version=2
	listed \name, \kind, \version
	.byte 0xeb, 9
	.nops 9
.endm

.macro exit_sled name, version=2
	listed \name, 1, \version
	ret
	.nops 10
.endm

.macro traced name, version=2
	function \name
	jump_sled \name, 0, \version
.endm

	.text

traced increment
	lea 1(%rdi), %rax
	exit_sled increment
end increment

traced old_version, 1
	lea 2(%rdi), %rax
	exit_sled old_version, 1
end old_version

function listed_twice
	endbr64
	listed listed_twice, 3
	jump_sled listed_twice, 3
	jump_sled listed_twice, 4
	lea 3(%rdi), %rax
	listed listed_twice, 1
	exit_sled listed_twice
end listed_twice

	// What a linker leaves of a function that it discarded.
	.pushsection xray_instr_map, "aw"
	.quad 0, 0
	.zero 16
	.popsection

traced increment_if_odd
	test $1, %dil
	jump_sled increment_if_odd, 2
	jnz .Lincrement
	mov %rdi, %rax
	exit_sled increment_if_odd
end increment_if_odd

traced tail_recursion
	dec %rdi
	jz 1f
	jump_sled tail_recursion, 2
	jmp .Ltail_recursion
1:	mov %rdi, %rax
	exit_sled tail_recursion
end tail_recursion

traced loop_at_entry
	dec %rdi
	jnz .Lloop_at_entry
	mov %rdi, %rax
	exit_sled loop_at_entry
end loop_at_entry

traced pops_argument
	mov 8(%rsp), %rax
	listed pops_argument, 1
	ret $8
	.nops 10
end pops_argument

function pushes_argument
	push %rdi
	call .Lpops_argument
	ret
end pushes_argument

traced uses_thunk
	lea 4(%rdi), %rax
	listed uses_thunk, 1
	jmp .Lreturn_thunk
	.nops 10
end uses_thunk

function return_thunk
	ret
end return_thunk

// The callee checks that it was given the original return address.
function plain_early_call
	push %rbx
	.cfi_adjust_cfa_offset 8
	call .Ladds_seven
.Lafter_early_call:
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
end plain_early_call

function adds_seven
	lea .Lafter_early_call(%rip), %rax
	sub (%rsp), %rax
	lea 7(%rax, %rdi), %rax
	ret
end adds_seven

function plain_short_exit
	mov $1, %eax
	test %rdi, %rdi
	jnz 2f
1:	ret
2:	add $1, %eax
	jmp 1b
end plain_short_exit

function plain_hooked_at_once
	mov $157, %eax
	syscall
	ret
end plain_hooked_at_once

function plain_hooked_soon
	cltd
	mov $157, %eax
	syscall
	ret
end plain_hooked_soon

// Each of the next eight returns 0xc3, the opcode of `ret`.
function plain_reads_itself
	movzbl 1f(%rip), %eax
1:	ret
end plain_reads_itself

function plain_restartable
1:	mov $0xc3, %eax
2:	ret
	.pushsection __rseq_cs, "aw"
	.balign 32
	.quad 0, 1b, 2b - 1b, 2b
	.popsection
end plain_restartable

function plain_starts_in_frame
	.cfi_def_cfa_offset 24
	mov $0xc3, %eax
	ret
end plain_starts_in_frame

function plain_undecodable
	mov $0xc3, %eax
	ret
	.byte 0x06
end plain_undecodable

function plain_watched_syscall
	lea 1f(%rip), %rdx
	mov $39, %eax
	syscall
1:	mov $0xc3, %eax
	ret
end plain_watched_syscall

function plain_calculates
	mov $0xc3, %eax
	lea 1f(%rip), %rdx
	lea (%rdx, %rdi, 2), %rdx
	jmp *%rdx
1:	xor %eax, %eax
	ret
end plain_calculates

function plain_holds_data
	lea 1f(%rip), %rax
	movzbl (%rax), %eax
	ret
1:	.byte 0xc3, 0x90, 0x90, 0x90, 0x90
end plain_holds_data

function plain_calls_inward
	mov $0xc2, %eax
	call 1f
	ret
1:	inc %eax
	ret
end plain_calls_inward

traced bare_exit
	mov %rdi, %rax
	test %rdi, %rdi
	jz 1f
	ret
1:	exit_sled bare_exit
end bare_exit

traced damaged_exit
	listed damaged_exit, 1
	ret
	movabs $0x0123456789abcdef, %rax
end damaged_exit

function damaged_entry
	listed damaged_entry, 0
	movabs $0x0123456789abcdef, %rax
	nop
	exit_sled damaged_entry
end damaged_entry

function late_entry
	push %rbx
	jump_sled late_entry, 0
	pop %rbx
	exit_sled late_entry
end late_entry

traced never_returns
	ud2
end never_returns

// Functions that are hooked by name.

function _dl_debug_state
	endbr64
	ret
end _dl_debug_state

traced makecontext
	lea 5(%rdi), %rax
	exit_sled makecontext
end makecontext

function swapcontext
	push %rbx
	mov seven(%rip), %rax
	add %rdi, %rax
	pop %rbx
	ret
end swapcontext

function setcontext
	test %edi, %edi
	jz 1f
	mov $1, %eax
	ret
1:	mov $2, %eax
	ret
end setcontext

// Returns how far into itself its callee's return address lies.
function __cxa_begin_catch
	push %rbx
	call .Lreturn_address
	lea .L__cxa_begin_catch(%rip), %rbx
	sub %rbx, %rax
	pop %rbx
	ret
end __cxa_begin_catch

function return_address
	mov (%rsp), %rax
	ret
end return_address

// Only its switch jumps into its first bytes.
function siglongjmp
	xor %eax, %eax
1:	add $3, %eax
	dec %edi
	jz 2f
	lea 3f(%rip), %rdx
	movslq (%rdx), %rcx
	add %rdx, %rcx
	jmp *%rcx
2:	ret
	.pushsection .rodata
3:	.long 1b - 3b
	.popsection
end siglongjmp

function _Unwind_Resume
	xor %eax, %eax
1:	add $3, %eax
	dec %edi
	jnz 1b
	ret
end _Unwind_Resume

// Only its cold part jumps into its first bytes.
function _Unwind_ForcedUnwind
	xor %eax, %eax
1:	add $3, %eax
	dec %edi
	jnz 2f
	ret
end _Unwind_ForcedUnwind
	.cfi_startproc
2:	jmp 1b
	.cfi_endproc

	.globl _Unwind_RaiseException
	.type _Unwind_RaiseException, @function
	.set _Unwind_RaiseException, __interceptor__Unwind_RaiseException
function __interceptor__Unwind_RaiseException
	mov $8, %eax
	ret
end __interceptor__Unwind_RaiseException

function _Unwind_Resume_or_Rethrow
	movabs $seven, %rax // a text relocation
	mov (%rax), %rax
	ret
end _Unwind_Resume_or_Rethrow

// System calls. prctl (157) and sigaltstack (131) are hooked, and getpid (39) is not.

function unhooked_number
	mov $39, %edx
	mov %edx, %eax
	syscall
	ret
end unhooked_number

function number_from_argument
	mov %rdi, %rax
	xor %edi, %edi
	xor %esi, %esi
	syscall
	ret
end number_from_argument

// Calls prctl if its argument is 0 and sigaltstack otherwise, by paths too short to overwrite.
function two_paths
	mov $157, %r8d
	mov $131, %r9d
	xor %esi, %esi
	cmp $0, %rdi
	mov %esi, %edi
	jz 1f
	mov %r9d, %r8d
	xor %edx, %edx
1:	mov %r8d, %eax
	syscall
	ret
end two_paths

// Returns the carry flag that it set before the call.
function keeps_flags
	stc
	mov $0, %edi
	mov $157, %eax
	syscall
	setc %al
	movzbl %al, %eax
	ret
end keeps_flags

function cancellable
	mov (%rdi), %eax
	mov %rsi, %rax
	mov %rdx, %rdi
	syscall
	ret
end cancellable

function looks_like_syscall
	movabs $0x050f0000009db8, %rax
	ret
end looks_like_syscall

function no_room_for_setns
	mov $308, %ebx
	call .Lreturn_thunk
	mov %ebx, %eax
	syscall
	ret
end no_room_for_setns

// As in musl: no unwind information, and only %al is set.
	.globl without_unwind
	.type without_unwind, @function
without_unwind:
	xor %eax, %eax
	mov $157, %al
	mov $0, %edi
	syscall
	ret

	.globl among_data
	.type among_data, @function
among_data:
	xor %edi, %edi
	mov $157, %eax
	syscall
	ret
	.byte 0x06, 0x0f, 0x05

	.section .rodata
seven:
	.quad 7

	.section .note.GNU-stack, "", @progbits
