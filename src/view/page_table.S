// Embeds the files in PAGE_NAMES, as an array of `struct page_file` that ends with a null name.
	.macro embed name
	.ifnb \name
	.pushsection .rodata
1:	.asciz "\name"
2:	.incbin "\name"
3:
	.popsection
	.quad 1b, 2b, 3b - 2b
	.endif
	.endm

	.section .data.rel.ro, "aw"
	.p2align 3
	.globl page_table
page_table:
	.irp name, PAGE_NAMES
	embed \name
	.endr
	.quad 0, 0, 0

	.section .note.GNU-stack, "", %progbits
