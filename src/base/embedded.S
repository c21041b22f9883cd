// Assembled once for each table of embedded.h. TABLE is its symbol, and NAMES are its files.
	.macro embed name
	.pushsection .rodata
1:	.asciz "\name"
	.p2align 6
2:	.incbin "\name"
3:	.byte 0
	.popsection
	.quad 1b, 2b, 3b - 2b
	.endm

	.section .data.rel.ro, "aw"
	.p2align 3
	.globl TABLE
TABLE:
	.irp name, NAMES
	embed \name
	.endr
	.quad 0, 0, 0

	.section .note.GNU-stack, "", %progbits
