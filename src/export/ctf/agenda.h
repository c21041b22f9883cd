// What must be written later for a thread, such as the exit of its system call, earliest first.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

// At equal times they come in this order.
enum appointment_kind {
	DUE_SYSCALL_EXIT,
	DUE_THREAD_END,
};

struct appointment {
	uint64_t time_ns;
	uint32_t thread;
	enum appointment_kind kind;
};

// All zeroes is the empty agenda.
struct agenda {
	VECTOR(struct appointment) heap;
};

void agenda_add(struct agenda *agenda, struct appointment appointment);

// Takes the earliest, if it is earlier than `time_ns`.
bool agenda_take(struct agenda *agenda, uint64_t time_ns, struct appointment *appointment);
