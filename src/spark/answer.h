// Reads what the driver answers: records, each of a kind (one letter), a size (32 bits) and a body.
//
//   C  the columns' names, each ended by a NUL
//   R  whole rows of cells
//   W  a warning about a trace, ended by a NUL
//   U  likewise, about a trace that cannot be read
//   F  a message and a remedy, each ended by a NUL: the query has failed
//   E  the result is complete
//
// A cell is a letter and a value: n for NULL; i or r, then an integer or a real number of 64 bits;
// t or b, then the size of a text or a blob (32 bits), its bytes and a NUL. All is little-endian.
#pragma once

#include <stdio.h>

#include "spark/spark.h"

// If the answer just stops, there is no error and `*is_cut_off` is set.
struct error *answer_read(FILE *in, const struct spark_listener *listener, bool *is_cut_off);
