// Prints events as an indented tree, one line each.
#pragma once

#include "analysis/selection.h"
#include "cli/screen.h"

// Reads `stream`, which `selection` made, to its end or until `screen` fails.
void replay_tree_print(const struct screen *screen, const struct trace *trace,
		       const struct selection *selection, struct event_stream *stream);
