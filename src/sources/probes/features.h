// The ways in which a kernel function can be probed, and which of them this kernel allows.
#pragma once

#include "base/error.h"

enum mechanism {
	MECHANISM_FENTRY, // with fexit
	MECHANISM_KPROBE_MULTI,
	MECHANISM_KPROBE, // with a kretprobe
	MECHANISMS,
};

#define MECHANISM(mechanism) (1U << (mechanism))
#define ALL_MECHANISMS (MECHANISM(MECHANISMS) - 1)

// "fentry", "kprobe-multi" and "kprobe".
const char *mechanism_name(enum mechanism mechanism);

// NULL if it works, and otherwise the kernel's refusal.
struct error *mechanism_check(enum mechanism mechanism);

struct btf_index;

// Narrows `mechanisms`, as MECHANISM bits, to those that work. If none does, the error names each
// refusal.
struct error *mechanisms_narrow(unsigned *mechanisms, struct btf_index *types);

// How many words of arguments this kernel's trampolines can save.
unsigned trampoline_words_max(void);
