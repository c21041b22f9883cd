// Lets a sample say what the namer must call its addresses. The test finds these in the file.
#pragma once

#define TEXT_OF(value) #value
#define LINE_TEXT(line) TEXT_OF(line)
#define JOIN(a, b) a##b
#define UNIQUE(count) JOIN(expectation_, count)

#define EXPECTATION_SIZE 96

// `name` is the field's, or else the object's.
#define DATA(address, name)                                                                        \
	__attribute__((used, aligned(8))) static const struct {                                    \
		char text[EXPECTATION_SIZE];                                                       \
		const volatile void *at, *zero;                                                    \
	} UNIQUE(__COUNTER__) = { "DATA " name, address, 0 }

#define BYTE(variable, offset) ((const char *)&(variable) + (offset))

// An instruction on this line. `text` is the function's name.
#define CODE(kind, text)                                                                           \
	__asm__ volatile("1: nop\n.pushsection .rodata\n.balign 8\n"                               \
			 "2: .ascii \"" kind " " text ":" LINE_TEXT(                               \
				 __LINE__) "\"\n"                                                  \
					   ".skip 96 - (. - 2b)\n.dc.a 1b, 0\n.popsection" ::      \
						   : "memory")
