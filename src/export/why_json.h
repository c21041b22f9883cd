// What `weft why` has found, as JSON.
#pragma once

#include <stdio.h>

#include "analysis/why/slow_calls.h"

void why_print_json(const struct why_answer *answer, FILE *out);
