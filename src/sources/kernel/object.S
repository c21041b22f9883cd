// Embeds the compiled BPF programs in weft.
	.section .rodata
	.p2align 3
	.globl kernel_object, kernel_object_end
kernel_object:
	.incbin OBJECT_FILE
kernel_object_end:

	.section .note.GNU-stack, "", @progbits
