#include "perf/unwind.h"

#include "perf/fields.h"

// Bits of a mask of x86's registers, by perf's numbers.
enum {
	STACK_POINTER = 7,
	INSTRUCTION_POINTER = 8,
	NEEDED = 1 << STACK_POINTER | 1 << INSTRUCTION_POINTER,
	// A 64-bit kernel cannot sample these, and other CPUs have plain registers there.
	DATA_SEGMENTS = 0xf << 12,
};

struct copy {
	const struct perf_record *record;
	struct code_map *map;
	uint64_t time_ns, stack_pointer;
};

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	const struct copy *copy = context;
	const struct perf_bytes *stack = &copy->record->sample.user_stack;
	uint64_t offset = address - copy->stack_pointer;

	if (offset >= stack->size || stack->size - offset < sizeof(*word))
		return false;
	*word = perf_number_at(stack->bytes + offset, sizeof(*word), false);
	return true;
}

static bool find_code(void *context, uint64_t address, struct loaded_code *code)
{
	const struct copy *copy = context;
	struct code_place place;

	if (!code_map_find(copy->map, copy->record->pid, copy->time_ns, address, &place))
		return false;
	code->load_bias = place.bias;
	return code_image_unwinding(place.image, code);
}

// 0 if it was not sampled.
static uint64_t register_of(const struct perf_record *record, unsigned number)
{
	uint64_t mask = record->event->attr.sample_regs_user, bit = UINT64_C(1) << number;

	return mask & bit ? perf_word(&record->sample.user_registers.values,
				      (size_t)__builtin_popcountll(mask & (bit - 1)))
			  : 0;
}

bool perf_unwind(const struct perf_record *record, struct code_map *map, uint64_t time_ns,
		 stack_frames *frames)
{
	// perf's number for each of DWARF's.
	static const uint8_t numbers[BACKTRACE_REGISTERS] = {
		0,  3,  2,  1,  4,  5,  6,  STACK_POINTER,      16,
		17, 18, 19, 20, 21, 22, 23, INSTRUCTION_POINTER
	};
	uint64_t registers[BACKTRACE_REGISTERS];

	if (record->sample.user_registers.abi != PERF_SAMPLE_REGS_ABI_64 ||
	    (record->event->attr.sample_regs_user & (NEEDED | DATA_SEGMENTS)) != NEEDED)
		return false;
	for (size_t i = 0; i < BACKTRACE_REGISTERS; i++)
		registers[i] = register_of(record, numbers[i]);

	struct copy copy = { record, map, time_ns, register_of(record, STACK_POINTER) };

	return backtrace_walk(&(struct backtrace_source){ &copy, read_word, find_code }, registers,
			      frames);
}
