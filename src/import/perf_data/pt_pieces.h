// Joins the chunks of each AUX buffer into the bytes that the CPU wrote, each of them once.
#pragma once

#include "import/perf_data/aux_data.h"
#include "pt/input.h"

// Both add pieces to `streams`, which has one for each buffer.
void pt_pieces_of_whole_trace(const struct aux_data *aux, struct pt_stream *streams);
void pt_pieces_of_snapshots(const struct aux_data *aux, struct pt_stream *streams);
