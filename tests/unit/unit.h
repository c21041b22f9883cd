// What every unit test includes: cmocka, checks on errors, and seeded random numbers.
#pragma once

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call) unit_expect_ok((call), __FILE__, __LINE__)

// The call must fail, with `part` in its message.
#define assert_fails(call, part) unit_expect_failure((call), (part), __FILE__, __LINE__)

static inline void unit_expect_ok(struct error *error, const char *file, int line)
{
	if (!error)
		return;
	error_report(error);
	_fail(file, line);
	__builtin_trap(); // tells analysers that a failed test does not go on
}

static inline void unit_expect_failure(struct error *error, const char *part, const char *file,
				       int line)
{
	if (error && strstr(error->message, part)) {
		error_free(error);
		return;
	}
	print_error("wanted an error with \"%s\", got: %s\n", part,
		    error ? error->message : "none");
	error_free(error);
	_fail(file, line);
}

// SplitMix64. Any value of `state` is a good seed.
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	return random_next(state) % limit;
}

// Every width from 1 to 64 bits is as likely as any other.
static inline uint64_t random_any_width(uint64_t *state)
{
	uint64_t shift = random_below(state, 64);

	return random_next(state) >> shift;
}

// So that no work goes to other threads, for the rest of the program.
static inline void keep_to_one_core(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
}
