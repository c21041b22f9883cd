// A 32-bit Arm program. It makes a call that fails, and then exits; or, given an argument, pauses.
// On aarch64 these numbers are those of other calls.
	.globl _start
_start:
	ldr	r0, =777
	mov	r7, #41		// dup
	svc	#0
	ldr	r0, [sp]	// argc
	subs	r0, #1
	moveq	r7, #1		// exit
	movne	r7, #29		// pause
	svc	#0
