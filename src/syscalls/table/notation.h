// The macros in which the table is written. A type called `x` is the object `x_type`.
#pragma once

#include "base/memory.h"
#include "syscalls/table.h"

// clang-format off

// EACH(m, p, a, b) is m(p, a) m(p, b), for up to 64 items.
#define EACH(macro, prefix, ...) RESCAN_64(EACH_STEP(macro, prefix, __VA_ARGS__))
#define EACH_STEP(macro, prefix, first, ...) \
	macro(prefix, first) __VA_OPT__(EACH_AGAIN NO_ARGUMENTS (macro, prefix, __VA_ARGS__))
#define EACH_AGAIN() EACH_STEP
#define NO_ARGUMENTS ()
#define RESCAN_64(...) RESCAN_16(RESCAN_16(RESCAN_16(RESCAN_16(__VA_ARGS__))))
#define RESCAN_16(...) RESCAN_4(RESCAN_4(RESCAN_4(RESCAN_4(__VA_ARGS__))))
#define RESCAN_4(...) RESCAN(RESCAN(RESCAN(RESCAN(__VA_ARGS__))))
#define RESCAN(...) __VA_ARGS__

// Constants take their values from the system's headers, and are shown without the prefix or
// with it. IS is for those that Linux 6.1's headers lack. Those that differ between CPUs must not
// come from the headers, since a trace may be another CPU's.
#define SHORT(prefix, ...) EACH(SHORT_NAME, prefix, __VA_ARGS__)
#define FULL(prefix, ...) EACH(FULL_NAME, prefix, __VA_ARGS__)
#define SHORT_NAME(prefix, name) { #name, (uint32_t)(prefix##name) },
#define FULL_NAME(prefix, name) { #prefix #name, (uint32_t)(prefix##name) },
#define IS(name, value) { #name, value },
#define ON_X86(name, value) { #name, value, 1 << ABI_AARCH64 | 1 << ABI_ARM },
#define ON_ARM(name, value) { #name, value, 1 << ABI_X86_64 | 1 << ABI_I386 },
#define DIFFERS(name, on_x86, on_arm) ON_X86(name, on_x86) ON_ARM(name, on_arm)

// Sizes and offsets are those of 64-bit programs, and then of 32-bit ones. Where the two 64-bit
// CPUs disagree, the first is EITHER(x86-64's, aarch64's), whose high half holds the difference.
#define EITHER(x86_64, aarch64) ((x86_64) | ((x86_64) ^ (aarch64)) << 16)
#define BY_ABI(of_64, of_32) \
	{ (uint16_t)(of_64), of_32, (uint16_t)((of_64) ^ (of_64) >> 16), of_32 }

#define TYPE(name, kind, size_64, size_32, ...) \
	static const struct type name##_type = \
		{ .form = FORM_##kind, .sizes = BY_ABI(size_64, size_32), __VA_ARGS__ };

#define NAMED(name, kind, size_64, size_32, choice_bits, ...) \
	static const struct constant name##_names[] = { __VA_ARGS__ }; \
	TYPE(name, kind, size_64, size_32, .mask = (choice_bits), .names = name##_names, \
	     .count = ARRAY_LENGTH(name##_names))
#define CHOICE(name, ...) NAMED(name, CHOICE, 4, 4, 0, __VA_ARGS__)
// A flag of several bits comes before its parts. A name for zero is shown when none is set.
#define FLAGS(name, ...) NAMED(name, FLAGS, 4, 4, 0, __VA_ARGS__)
#define CHOICE_AND_FLAGS(name, choice_bits, ...) NAMED(name, FLAGS, 4, 4, choice_bits, __VA_ARGS__)

// A struct that is never in an array may end with its last field shown.
#define STRUCT(name, size_64, size_32, ...) \
	static const struct field name##_fields[] = { __VA_ARGS__ }; \
	TYPE(name, STRUCT, size_64, size_32, .fields = name##_fields, \
	     .count = ARRAY_LENGTH(name##_fields))
#define FIELD(name, type, at_64, at_32) { #name, &type##_type, BY_ABI(at_64, at_32) },
#define OUTPUT_FIELD(name, type, at_64, at_32) \
	{ #name, &type##_type, BY_ABI(at_64, at_32), true },
#define ITEM(type, at_64, at_32) { NULL, &type##_type, BY_ABI(at_64, at_32) },

#define VARIANT(name, selector_bits, other_type, captured_type, ...) \
	static const struct variant name##_variants[] = { __VA_ARGS__ }; \
	TYPE(name, VARIANT, 0, 0, .mask = (selector_bits), .variants = name##_variants, \
	     .count = ARRAY_LENGTH(name##_variants), .otherwise = &other_type##_type, \
	     .captured = &captured_type##_type)
#define WHEN(type, ...) EACH(WHEN_ONE, &type##_type, __VA_ARGS__)
#define WHEN_ONE(type, selector) { selector, type },

// Parameters. `by` is the index of another argument, or RESULT.
#define RESULT ARGUMENT_RESULT
#define AS(name, type) { #name, &type##_type }
#define BY(name, type, by) { #name, &type##_type, 0, EXTENT_ONE, by }
#define IN(name, type) { #name, &type##_type, POINTS_IN }
#define OUT(name, type) { #name, &type##_type, POINTS_OUT }
#define INOUT(name, type) { #name, &type##_type, POINTS_IN | POINTS_OUT }
#define IN_BY(name, type, by) { #name, &type##_type, POINTS_IN, EXTENT_ONE, by }
#define INS(name, type, by) { #name, &type##_type, POINTS_IN, EXTENT_COUNTED, by }
#define OUTS(name, type, by) { #name, &type##_type, POINTS_OUT, EXTENT_COUNTED, by }
#define INOUTS(name, type, by) { #name, &type##_type, POINTS_IN | POINTS_OUT, EXTENT_COUNTED, by }
#define OUTS_AT(name, type, by) { #name, &type##_type, POINTS_OUT, EXTENT_COUNTED_AT, by }
#define SPLIT(name, type) { #name, &split_##type##_type }, { #name, &omitted_type }

#define INT(name) { #name, &int_type }
#define UINT(name) { #name, &uint_type }
#define LONG(name) { #name, &long_type }
#define SIZE(name) { #name, &ulong_type }
#define HEX(name) { #name, &hex_type }
#define BITS(name) { #name, &bits_type }
#define PTR(name) { #name, &address_type }
#define FD(name) { #name, &fd_type }
#define DIR(name) { #name, &directory_type }
#define STR(name) { #name, &string_type, POINTS_IN }
#define UNDECODED HEX(arg0), HEX(arg1), HEX(arg2), HEX(arg3), HEX(arg4), HEX(arg5)

#define NO NO_NUMBER
#define CLASS_BIT(prefix, name) | prefix##name
#define CLASSES(...) (0 __VA_OPT__(EACH(CLASS_BIT, CLASS_, __VA_ARGS__)))
#define RETURNS_NUMBER LONG(result)
#define RETURNS_FD FD(result)
#define RETURNS_ADDRESS PTR(result)
#define RETURNS_NEVER { NULL }
#define RETURNS_AS(type) AS(result, type)
#define RETURNS_BY(type, by) BY(result, type, by)
#define CALL(x86_64, i386, aarch64, name, classes, result, ...) \
	{ { x86_64, i386, aarch64, NO }, CLASSES classes, #name, RETURNS_##result, \
	  __VA_OPT__({ __VA_ARGS__ }) },

// clang-format on
