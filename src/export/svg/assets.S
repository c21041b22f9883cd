// Embeds the flame graph's style and script in weft, as strings.
	.section .rodata
	.globl flame_style, flame_script
flame_style:
	.incbin STYLE_FILE
	.byte 0
flame_script:
	.incbin SCRIPT_FILE
	.byte 0

	.section .note.GNU-stack, "", @progbits
