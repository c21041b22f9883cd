// A guest marks the span to trace with `nopl MARKER(%rax)`.
#pragma once

enum marker {
	MARKER_PREPARE = 0x7ace0001, // a system call or more before the start
	MARKER_START,
	MARKER_STOP,
};

enum {
	MARKER_SIZE = 7
};

#define MARK(marker) __asm__ volatile("nopl %c0(%%rax)" : : "i"(marker) : "memory")
