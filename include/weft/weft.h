/* Marks and snapshots from inside a program. There is nothing to link: each use is a NOP and an ELF
 * note that says where it is, which weft patches like any other site. */
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

#if defined(__GNUC__) && defined(__ELF__) && defined(__x86_64__) && !defined(__ILP32__)

/* The second NOP leaves room to patch a return that follows. */
#define WEFT_SITE_(type)                                                                           \
	"981: .byte 0x0f, 0x1f, 0x44, 0, 0, 0x0f, 0x1f, 0x44, 0, 0\n"                              \
	".pushsection .note.weft, \"a?\", @note\n"                                                 \
	".balign 4\n"                                                                              \
	".long 5, 4, " #type "\n"                                                                  \
	".asciz \"weft\"\n"                                                                        \
	".balign 4\n"                                                                              \
	".long 981b - .\n"                                                                         \
	".popsection\n"

/* Puts `text` on the thread's timeline, inside the current call. weft keeps its first 500 bytes. */
static __inline__ __attribute__((__always_inline__, __unused__)) void weft_mark(const char *text)
{
	__asm__ __volatile__(WEFT_SITE_(1) : : "D"(text) : "memory");
}

/* Asks `weft record --ring` for a snapshot of the recent past, and does not wait for it. */
static __inline__ __attribute__((__always_inline__, __unused__)) void weft_snapshot(void)
{
	__asm__ __volatile__(WEFT_SITE_(2) : : : "memory");
}

#undef WEFT_SITE_

#else

#define weft_mark(text) ((void)(text))
#define weft_snapshot() ((void)0)

#endif
#endif
