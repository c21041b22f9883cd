// Finds every way into a file's code, before any of it is displaced. One pass reads all of the
// code, whatever was chosen, since any function may jump into any other.
#pragma once

#include "patch/marks.h"
#include "patch/x86_64/instruction.h"
#include "symbols/functions.h"

#define NO_PIECE UINT32_MAX
#define NO_LINK UINT32_MAX

// A function, or a part of one. Pieces never overlap.
struct piece {
	struct address_range range; // empty if its size is unknown
	const char *hazard;         // why none of its bytes may change, or NULL
	size_t first_shape;
	uint32_t first_link_out, first_link_in;
	bool has_computed_jumps;
	bool has_table;      // of offsets from the table to its own instructions
	bool table_restarts; // such a table leads to its start
	bool stops;          // its last instruction does not run on into what follows
};

// A way from one piece into another that is no call, so that the second's exits end the first.
struct link {
	uint32_t from, to;
	uint32_t next_out, next_in;
};

struct survey {
	struct elf_file *file;
	struct decoder *decoder;
	const struct function_table *functions;
	struct marks marks;
	VECTOR(struct piece) pieces; // one for each entry of `functions`
	VECTOR(struct link) links;
	VECTOR(uint16_t) shapes;                    // of every instruction
	VECTOR(struct address_range) loose_padding; // in code that no piece describes
	bool throws_from_faults;                    // as in Ada, or with -fnon-call-exceptions
};

// Also finds the nameless entries of `functions` that are only parts of others.
void survey_init(struct survey *survey, struct elf_file *file, struct decoder *decoder,
		 struct function_table *functions, const struct unwind_table *unwind);
void survey_deinit(struct survey *survey);

// The piece that starts at or covers `address`, or NO_PIECE.
uint32_t survey_piece_at(const struct survey *survey, uint64_t address);

// Whether a jump from another piece to `target`, which lies in `piece`, is a tail call.
bool survey_is_entry(const struct survey *survey, uint32_t piece, uint64_t target);
