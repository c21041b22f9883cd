// Keeps an import from replacing a file that it reads.
#pragma once

#include "base/error.h"
#include "code/finder.h"

// Fails if `output` or `output`.old is a part of the recording, or a file that `search` names.
struct error *import_check_output(const char *input, const struct code_search *search,
				  const char *output);
