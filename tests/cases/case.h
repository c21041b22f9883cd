// What the cases share. Each is a small program that trips tracers up. It prints "ok" if nothing
// disturbed it, and its header lines, which function_cases.py explains, say what its trace must
// hold.
#pragma once

#include <stdio.h>

#ifdef __cplusplus
#define PLAIN_NAME extern "C"
#else
#define PLAIN_NAME
#endif

// Keeps a function whole, under its own name.
#if __has_attribute(noipa)
#define TRACED PLAIN_NAME __attribute__((noipa))
#else
#define TRACED PLAIN_NAME __attribute__((noinline))
#endif

static inline __attribute__((always_inline)) int verdict(int good)
{
	puts(good ? "ok" : "FAIL");
	return !good;
}
