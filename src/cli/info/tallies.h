// Shows a trace's tallies, nested by the dots in their names.
#pragma once

#include "cli/screen.h"
#include "trace/reader.h"

// Prints the members "pt", which is null without such tallies, and "tallies", with all the others.
// So no name from a file becomes a key of the top-level object.
void info_print_tallies_json(FILE *out, const struct trace *trace);

// A paragraph for each group whose names differ only in their last word, but for those that
// info_pt.h shows.
void info_print_tallies_text(const struct screen *screen, const struct trace *trace);
