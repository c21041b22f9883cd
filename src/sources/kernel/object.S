// Embeds the compiled BPF programs in weft.
.macro embed name, file
	.p2align 3
	.globl \name, \name\()_end
\name:
	.incbin "\file"
\name\()_end:
.endm

	.section .rodata
	embed plain_object, PLAIN_FILE
	embed object_with_paths, PATHS_FILE
	embed probes_object, PROBES_FILE
	embed openeuler_object, OPENEULER_FILE

	.section .note.GNU-stack, "", @progbits
