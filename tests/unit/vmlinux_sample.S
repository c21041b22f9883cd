// The outline of a kernel. It is linked at 0xffffffff81000000.
.macro function name, size, filling
	.type \name, @function
\name:	.fill \size, 1, \filling
	.size \name, \size
	.balign 16, 0xcc
.endm

	.text
	.globl _start
_start:
_text:
_stext:
	function startup_64, 16, 0x90
	function __pfx_vfs_write, 16, 0x90
	function vfs_write, 41, 0x55
label_without_size:
	.fill 32, 1, 0xc3
_etext:

	.set a_constant, 0xffffffff81000024

	.data
	.type jiffies, @object
jiffies:
	.quad 1
	.size jiffies, 8

	.section .note.GNU-stack, "", @progbits
