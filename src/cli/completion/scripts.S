// Each shell's script, as a C string.
.macro script shell
	.globl \shell\()_script
\shell\()_script:
	.incbin "weft.\shell"
	.byte 0
.endm

	.section .rodata
	script bash
	script fish
	script zsh

	.section .note.GNU-stack, "", %progbits
