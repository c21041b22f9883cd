// Imports what simple-pt's sptcmd leaves: PREFIX.sideband, and PREFIX.N with each CPU's raw PT.
#pragma once

#include "import/input.h"
#include "import/target.h"

bool simple_pt_suits(struct import_input *input);

// A sideband file brings every CPU's trace. A trace brings only the sideband file.
struct error *simple_pt_import(struct import_input *input, struct import_target *target);
