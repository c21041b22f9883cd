// Embeds the linked probe in weft.
	.section .rodata
	.p2align 6
	.globl probe_image, probe_image_end
probe_image:
	.incbin PROBE_FILE
probe_image_end:

	.section .note.GNU-stack, "", @progbits
