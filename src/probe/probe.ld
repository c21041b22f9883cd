/* The probe is one flat run of position-independent code and constants. */
SECTIONS
{
	. = 0;
	.probe : { KEEP(*(.header)) *(.text .text.*) *(.rodata .rodata.*) }
	.writable : { *(.data .data.* .bss .bss.* .got .got.plt) }
	/DISCARD/ : { *(.eh_frame .note.* .comment) }
}
ASSERT(SIZEOF(.writable) == 0, "the probe keeps its variables in struct probe_home")
ASSERT(SIZEOF(.probe) <= 16384, "the probe has outgrown PROBE_CODE_SIZE")
