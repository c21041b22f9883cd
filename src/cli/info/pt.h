// Shows the tallies of Intel PT in words.
#pragma once

#include "cli/table.h"
#include "trace/reader.h"

// Whether the two below stand for the tally.
bool info_pt_shows(const char *name);

// Prints nothing for a trace without Intel PT.
void info_print_pt(const struct screen *screen, const struct trace *trace);

// The kinds that occur, the commonest first.
void info_pt_packets(struct table *table, const struct trace *trace);
