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

// "fentry", "kprobe-multi" and "kprobe".
const char *mechanism_name(enum mechanism mechanism);

// NULL if it works, and otherwise the kernel's refusal.
struct error *mechanism_check(enum mechanism mechanism);
