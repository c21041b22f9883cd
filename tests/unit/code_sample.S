// Functions of every awkward shape. It is linked as a library, as a kernel and as a module.
// Each begins with bytes that tell it from the others.
.macro begin name, filling
	.type \name, @function
\name:	.fill 16, 1, \filling
.endm
.macro end name
	.size \name, . - \name
.endm

	.file "first.c"
	.text
	.globl _start, outer, plain, _Z4workv
_start:
_stext:
	begin plain, 0x11
	end plain

outer:	.type outer, @function
	.cfi_startproc
	.fill 16, 1, 0x12
	begin label, 0x13
	begin nested, 0x14
	end nested
	.fill 16, 1, 0x15
	.cfi_endproc
	end outer

#ifdef WITH_CALLS
	.fill 16, 1, 0xcc // in no function
#else
	begin __pfx_next, 0xcc
	end __pfx_next
#endif

	.cfi_startproc // nameless
	.fill 16, 1, 0x16
	.cfi_endproc

	begin unsized, 0x17
	begin twin, 0x18
	end twin
	begin _Z4workv, 0x19
	end _Z4workv

#ifdef WITH_CALLS
	.type caller, @function
caller:	.cfi_startproc
	.cfi_lsda 0x1b, .Lcall_sites
	call puts@PLT
	call _Z4workv@PLT
	call by_pointer@PLT
	call picked@PLT
	mov by_pointer@GOTPCREL(%rip), %rax
.Lpad:	ret
	.cfi_endproc
	end caller

	.type picked, @gnu_indirect_function
picked:	ret
	end picked

	.section .gcc_except_table, "a"
.Lcall_sites:
	.byte 0xff, 0xff, 1, 4
	.uleb128 5, 5, .Lpad - caller, 0
#endif

	.section .text.unlikely, "ax"
	.balign 64
	begin twin.cold, 0x1a
	end twin.cold
	begin outer.cold, 0x1b
	end outer.cold
	begin orphan.cold, 0x1c
	end orphan.cold

	.section .note.GNU-stack, "", @progbits
