#include "patch/x86_64/code.h"

#include <string.h>

// Larger runs are taken for data.
#define CODE_SIZE_LIMIT (UINT64_C(16) << 20)

enum {
	TABLE_SIZE_LIMIT = 65536
};

void code_init(struct code *code, struct elf_file *file, struct decoder *decoder)
{
	*code = (struct code){ .file = file, .decoder = decoder };
}

void code_deinit(struct code *code)
{
	VECTOR_DEINIT(&code->instructions);
	VECTOR_DEINIT(&code->arrivals);
}

bool code_decode_again(struct code *code, struct address_range range, const uint16_t *shapes)
{
	uint64_t size = range.end - range.start;
	const uint8_t *bytes =
		size <= CODE_SIZE_LIMIT ? elf_file_bytes(code->file, range.start, size) : NULL;

	code->range = range;
	code->instructions.count = code->arrivals.count = 0;
	if (!bytes || !size)
		return false;
	for (uint64_t offset = 0; offset < size;) {
		VECTOR_RESERVE(&code->instructions, code->instructions.count + 1);
		struct instruction *next = &code->instructions.items[code->instructions.count];
		uint16_t shape = shapes ? shapes[code->instructions.count] : 0;

		if (shape)
			decode_again(code->decoder, shape, bytes + offset, range.start + offset,
				     next);
		else if (!decode(code->decoder, bytes + offset, size - offset, range.start + offset,
				 next))
			return false;
		code->instructions.count++;
		offset += next->size;
	}
	return true;
}

bool code_decode(struct code *code, struct address_range range)
{
	return code_decode_again(code, range, NULL);
}

uint32_t code_index_at(const struct code *code, uint64_t address)
{
	const struct instruction *items = code->instructions.items;
	size_t low = 0, count = code->instructions.count;

	if (address < code->range.start || address >= code->range.end)
		return NO_INSTRUCTION;
	// Without a branch on the comparison, which nothing could predict.
	for (; count > 1; count -= count / 2)
		low += items[low + count / 2].address <= address ? count / 2 : 0;
	return count && address < instruction_end(&items[low]) ? (uint32_t)low : NO_INSTRUCTION;
}

// `jump` is the index of a jump in this code, or NO_INSTRUCTION for any other way to `target`.
static void add_arrival(struct code *code, uint64_t target, uint32_t jump)
{
	uint32_t index = code_index_at(code, target);

	if (index == NO_INSTRUCTION)
		return;
	struct arrivals *arrivals = &code->arrivals.items[index];

	if (code->instructions.items[index].address != target) {
		// Code jumps over a lock prefix like this, and goes on with the next instruction.
		arrivals->split = true;
		if (index + 1 < code->arrivals.count)
			arrivals[1].from_elsewhere = true;
	} else if (jump == NO_INSTRUCTION) {
		arrivals->from_elsewhere = true;
	} else {
		code->arrivals.items[jump].next_jump = arrivals->first_jump;
		arrivals->first_jump = jump;
	}
}

void code_add_outside_arrival(struct code *code, uint64_t target)
{
	add_arrival(code, target, NO_INSTRUCTION);
}

void code_find_arrivals(struct code *code)
{
	code->arrivals.count = 0;
	code->has_computed_jumps = false;
	for (size_t i = 0; i < code->instructions.count; i++)
		VECTOR_PUSH(&code->arrivals,
			    (struct arrivals){ NO_INSTRUCTION, NO_INSTRUCTION, i == 0, false });
	for (uint32_t i = 0; i < code->instructions.count; i++) {
		const struct instruction *instruction = &code->instructions.items[i];

		code->has_computed_jumps |= instruction->operation == OPERATION_COMPUTED_JUMP;
		if (instruction->relative_size)
			add_arrival(code, instruction->target,
				    instruction_is_direct_jump(instruction) ? i : NO_INSTRUCTION);
	}
}

// Reads entries for as long as they lead to code. Short ones are relative to the table.
static void add_table(struct code *code, uint64_t table, size_t entry_size)
{
	const uint8_t *entry;

	for (uint64_t at = table; (entry = elf_file_bytes(code->file, at, entry_size));
	     at += entry_size) {
		uint64_t target = 0;

		memcpy(&target, entry, entry_size);
		if (entry_size == sizeof(int32_t))
			target = table + (uint64_t)(int32_t)target;
		if (!elf_file_code_at(code->file, target) || at - table > TABLE_SIZE_LIMIT)
			return;
		add_arrival(code, target, NO_INSTRUCTION);
	}
}

void code_find_table_targets(struct code *code)
{
	enum {
		ABSOLUTE_JUMP_SIZE = 7
	}; // jmp *TABLE(,%reg,8), which ends with the table's address

	if (!code->has_computed_jumps)
		return;
	VECTOR_FOR_EACH(instruction, &code->instructions) {
		uint32_t table;

		if (instruction->operation == OPERATION_OTHER && instruction->relative_size) {
			add_table(code, instruction->target, sizeof(int32_t));
		} else if (instruction->operation == OPERATION_COMPUTED_JUMP &&
			   instruction->size >= ABSOLUTE_JUMP_SIZE) {
			memcpy(&table, instruction->bytes + instruction->size - sizeof(table),
			       sizeof(table));
			add_table(code, table, sizeof(uint64_t));
		}
	}
}

bool code_find_returning_jumps(struct code *code, const struct unwind_table *unwind)
{
	CLEANUP(code_deinit) struct code other;

	code_init(&other, code->file, code->decoder);
	VECTOR_FOR_EACH(jump, &code->instructions) {
		if (!instruction_is_direct_jump(jump) ||
		    code_index_at(code, jump->target) != NO_INSTRUCTION)
			continue;
		const struct unwind_entry *entry = unwind_table_find(unwind, jump->target);

		if (!entry || entry->start == other.range.start)
			continue;
		if (!code_decode(&other, (struct address_range){ entry->start, entry->end }))
			return false;
		VECTOR_FOR_EACH(instruction, &other.instructions)
			if (instruction->relative_size)
				add_arrival(code, instruction->target, NO_INSTRUCTION);
	}
	return true;
}

bool code_is_target(const struct code *code, uint32_t index)
{
	const struct arrivals *arrivals = &code->arrivals.items[index];

	return arrivals->from_elsewhere || arrivals->first_jump != NO_INSTRUCTION;
}

bool code_is_fallen_into(const struct code *code, uint32_t index)
{
	while (index--) {
		const struct instruction *before = &code->instructions.items[index];

		if (before->operation != OPERATION_NOP || code_is_target(code, index))
			return instruction_falls_through(before);
	}
	return false;
}

uint64_t code_padding_at(struct code *code, uint64_t address, uint64_t limit, uint64_t wanted)
{
	uint64_t size = 0;

	while (size < wanted && address + size < limit) {
		uint64_t left = limit - address - size;
		struct instruction filler;

		if (left > INSTRUCTION_SIZE_LIMIT)
			left = INSTRUCTION_SIZE_LIMIT;
		const uint8_t *bytes = elf_file_bytes(code->file, address + size, left);

		if (!bytes || !decode(code->decoder, bytes, left, address + size, &filler) ||
		    !instruction_is_padding(&filler))
			break;
		size += filler.size;
	}
	return size;
}
