// Imports a bare buffer of Arm SPE, which tells nothing of the machine or its programs.
#pragma once

#include "import/input.h"
#include "import/target.h"

// It may read more of a stream.
bool raw_spe_suits(struct import_input *input);
struct error *raw_spe_import(struct import_input *input, struct import_target *target);
struct error *raw_spe_dump(struct import_input *input, FILE *out);
