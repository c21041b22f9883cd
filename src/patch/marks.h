// A byte of facts for each byte of a file's code.
#pragma once

#include "symbols/elf/elf_file.h"

enum mark {
	// What the survey finds.
	MARK_START = 1 << 0,      // of an instruction, or just past a function
	MARK_POINTED = 1 << 1,    // a call, a symbol, a table, a pointer or an exception leads here
	MARK_JUMPED = 1 << 2,     // another function or part jumps here
	MARK_REFERENCED = 1 << 3, // code takes this address
	MARK_READ = 1 << 4,       // code loads from here, or stores here
	// What the plan does.
	MARK_COPIED = 1 << 5, // this instruction runs from a stub, and never where it stands
	MARK_SPARE = 1 << 6,  // nothing runs this byte or refers to it
	MARK_USED = 1 << 7,   // it is overwritten

	MARKS_REACHED = MARK_POINTED | MARK_JUMPED | MARK_REFERENCED | MARK_READ,
};

struct marks {
	const struct elf_file *file;
	VECTOR(uint8_t *) of_range; // for each of the file's ranges of code
};

void marks_init(struct marks *marks, const struct elf_file *file);
void marks_deinit(struct marks *marks);

// NULL outside the file's code. The marks of one range lie in a row, with a few blank ones after.
uint8_t *marks_at(const struct marks *marks, uint64_t address);

// Does nothing outside the file's code.
void marks_add(struct marks *marks, uint64_t address, enum mark mark);
