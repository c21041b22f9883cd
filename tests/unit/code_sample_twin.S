// A second source file for code_sample.S, whose static function has a name that is taken.
	.file "second.c"
	.text
	.type twin, @function
twin:	.fill 16, 1, 0x28
	.size twin, 16

	.section .text.unlikely, "ax"
	.type twin.cold, @function
twin.cold:
	.fill 16, 1, 0x2a
	.size twin.cold, 16

	.section .note.GNU-stack, "", @progbits
