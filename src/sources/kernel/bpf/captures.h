// Follows a system call's capture rules.
#pragma once

#if WITH_PATHS
#include "sources/kernel/bpf/paths.h"
#else
#include "sources/kernel/bpf/scratch.h"
#define capture_descriptor(owner, slot, descriptor) CAPTURE_WHOLE
#endif

enum {
	STRINGS_SIZE_LIMIT = 4 * CAPTURE_SIZE_LIMIT,
	VECTOR_COUNT_LIMIT = 1024,
	ADDRESS_SIZE_LIMIT = 128,
	FIRST_ADDRESS = 4096,
};

// An array in the program's memory, of pointers or of iovecs.
struct array_walk {
	__u64 next;
	__u64 left; // bytes of data that count
	__u32 owner, word_size, room, state;
};

static __always_inline bool read_word(__u64 address, __u32 word_size, __u64 *word)
{
	*word = 0;
	return !bpf_probe_read_user(word, word_size == 4 ? 4 : 8, (const void *)address);
}

static __always_inline __u32 word_size_of(const struct scratch *scratch)
{
	return scratch->record.call.is_32_bit ? 4 : 8;
}

static long append_next_string(__u32 index, struct array_walk *walk)
{
	struct scratch *scratch = scratch_of(walk->owner);
	__u64 string;

	if (!scratch || !read_word(walk->next, walk->word_size, &string))
		walk->state = CAPTURE_UNREADABLE;
	else if (!string)
		return true;
	else if (scratch->used - scratch->open >= STRINGS_SIZE_LIMIT)
		walk->state = CAPTURE_TRUNCATED;
	else
		walk->state =
			append_string(walk->owner, string, CAPTURE_SIZE_LIMIT, STRING_WITH_NUL);
	walk->next += walk->word_size;
	return walk->state != CAPTURE_WHOLE;
}

__noinline int append_strings(__u32 owner, __u64 address, __u32 word_size)
{
	struct array_walk walk = { address, .owner = owner, .word_size = word_size };

	bpf_loop(STRINGS_SIZE_LIMIT + 1, append_next_string, &walk, 0);
	return walk.state;
}

static long append_next_buffer(__u32 index, struct array_walk *walk)
{
	__u64 start, size;

	if (!read_word(walk->next, walk->word_size, &start) ||
	    !read_word(walk->next + walk->word_size, walk->word_size, &size)) {
		walk->state = CAPTURE_UNREADABLE;
		return true;
	}
	size = size < walk->left ? size : walk->left;
	if (size)
		walk->state = append_bytes(walk->owner, start, size, walk->room);
	walk->next += 2 * (__u64)walk->word_size;
	walk->left -= size;
	walk->room -= size;
	return walk->state != CAPTURE_WHOLE || !walk->left;
}

__noinline int append_vector(__u32 owner, __u64 address, __u64 count, __u64 total, __u32 limit)
{
	struct scratch *scratch = scratch_of(owner);

	if (!scratch)
		return CAPTURE_UNREADABLE;
	struct array_walk walk = { address, total, owner, word_size_of(scratch), limit };

	bpf_loop(count < VECTOR_COUNT_LIMIT ? count : VECTOR_COUNT_LIMIT, append_next_buffer, &walk,
		 0);
	return walk.state;
}

// A msghdr starts with four words: the address and its size, and the iovecs and their count.
__noinline int capture_message(__u32 owner, __u32 slot, __u64 address, __u64 total, __u32 limit)
{
	struct scratch *scratch = scratch_of(owner);
	__u64 words[4];

	if (!scratch)
		return CAPTURE_WHOLE;
	for (__u64 i = 0; i < 4; i++)
		if (!read_word(address + i * word_size_of(scratch), word_size_of(scratch),
			       &words[i]))
			return begin_capture(owner, slot) ? end_capture(owner, CAPTURE_UNREADABLE)
							  : CAPTURE_WHOLE;
	int state = CAPTURE_WHOLE;

	if (words[0] && (__u32)words[1] && begin_capture(owner, SLOT_PEER))
		state = end_capture(
			owner, append_bytes(owner, words[0], (__u32)words[1], ADDRESS_SIZE_LIMIT));
	if (limit && begin_capture(owner, slot) &&
	    end_capture(owner, append_vector(owner, words[2], words[3], total, limit)) ==
		    CAPTURE_UNREADABLE)
		state = CAPTURE_UNREADABLE;
	return state;
}

static __always_inline __u64 operand(const struct call_record *record, __u32 index)
{
	return index == ARGUMENT_RESULT
		       ? (__u64)record->result
		       : record->call.arguments[AT_MOST(index, KERNEL_ARGUMENTS - 1)];
}

static __always_inline const struct capture_rules *rules_for(const struct kernel_call *call)
{
	struct kernel_shared *all = shared();

	return all ? &all->rules[call->is_32_bit & 1][AT_MOST(call->number, CAPTURED_NUMBER_LIMIT)]
		   : 0;
}

static __always_inline int append_by_rule(__u32 owner, const struct scratch *scratch,
					  struct capture_rule rule, __u64 total)
{
	__u64 address = operand(&scratch->record, rule.argument);
	__u64 count = operand(&scratch->record, rule.count);

	switch (rule.kind) {
	case CAPTURE_STRING:
		return append_string(owner, address, rule.limit, 0);
	case CAPTURE_STRINGS:
		return append_strings(owner, address, word_size_of(scratch));
	case CAPTURE_VECTOR:
		return append_vector(owner, address, (__u32)count, total, rule.limit);
	case CAPTURE_COUNTED_AT:
		return read_word(count, 4, &count) ? append_bytes(owner, address, count, rule.limit)
						   : CAPTURE_UNREADABLE;
	case CAPTURE_COUNTED:
		// Many counts are ints, whose register's upper half means nothing.
		return append_bytes(owner, address, (__u64)(__u32)count * rule.unit, rule.limit);
	default:
		return append_bytes(owner, address, rule.limit, rule.limit);
	}
}

// For the call in the scratch record. Returns the capture's state.
__noinline int follow_rule(__u32 owner, __u32 index)
{
	struct scratch *scratch = scratch_of(owner);
	const struct capture_rules *rules = scratch ? rules_for(&scratch->record.call) : 0;

	if (!rules)
		return CAPTURE_WHOLE;
	struct capture_rule rule = rules->list[AT_MOST(index, CAPTURE_RULE_LIMIT - 1)];
	__u32 slot = (rule.at_exit ? SLOT_OUTPUT : SLOT_INPUT) + rule.argument;
	__u64 value = operand(&scratch->record, rule.argument);
	__u64 total = rule.at_exit ? (__u64)scratch->record.result : ~0ULL;

	if (rule.kind == CAPTURE_DESCRIPTOR) {
		slot = rule.argument == ARGUMENT_RESULT ? SLOT_RESULT_PATH
							: SLOT_PATH + rule.argument;
		return capture_descriptor(owner, slot, (int)value);
	}
	// Calls such as fcntl may have a small number where they could have a pointer.
	if (value < FIRST_ADDRESS)
		return CAPTURE_WHOLE;
	if (rule.kind == CAPTURE_MESSAGE)
		return capture_message(owner, slot, value, total, rule.limit);
	if (!begin_capture(owner, slot))
		return CAPTURE_WHOLE;
	return end_capture(owner, append_by_rule(owner, scratch, rule, total));
}

// Both masks have a bit for each rule. Returns those whose memory could not be read.
__noinline int follow_rules(__u32 owner, __u32 wanted)
{
	volatile __u32 unread = 0;

	for (__u32 i = 0; i < CAPTURE_RULE_LIMIT && wanted >> i; i++)
		if (wanted >> i & 1)
			unread |= (__u32)follow_rule(owner, i) / CAPTURE_UNREADABLE << i;
	return (int)unread;
}
