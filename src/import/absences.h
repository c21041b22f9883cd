// Sums up the code that was not found, in one line for each kind of lack.
#pragma once

#include "base/buffer.h"
#include "code/finder.h"

// All zeroes is the empty summary.
struct absence_summary {
	struct absence_group {
		uint64_t count;
		char *first_sentence;
		struct buffer first_subjects;
	} groups[ABSENCE_KINDS];
};

void absence_summary_add(struct absence_summary *summary, const struct code_absence *absence);

// NULL if there was none of the kind, which is not ABSENCE_OF_KERNEL. The caller frees the result.
char *absence_summary_line(const struct absence_summary *summary, enum absence_kind kind);

void absence_summary_deinit(struct absence_summary *summary);
