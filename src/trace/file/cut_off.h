// What a file without its end still tells of each thread's last moments.
#pragma once

#include "trace/file/storage.h"

enum file_ending {
	ENDING_WHOLE,
	ENDING_CUT_OFF,
	// It is what a recorder had written at some moment, so it lacks only the latest events.
	ENDING_RECORDED_SO_FAR,
};

// The chunks must still be in file order, and the catalog read.
enum file_ending file_ending_of(const struct trace *trace);

// Adds a gap to the notes wherever a thread's open calls and its state cease to be known. The
// threads must have their chunks.
void add_closing_gaps(struct trace *trace, enum file_ending ending);
