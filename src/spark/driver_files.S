// Embeds the driver in weft: each file's name and text, both ended by a NUL, then an empty name.
	.section .rodata
	.globl spark_driver_files
spark_driver_files:
	.irp name, DRIVER_NAMES
	.asciz "\name"
	.incbin "\name"
	.byte 0
	.endr
	.byte 0

	.section .note.GNU-stack, "", @progbits
