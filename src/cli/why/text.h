// What `weft why` has found, for people.
#pragma once

#include "analysis/why/slow_calls.h"
#include "cli/screen.h"

void why_print_text(const struct why_answer *answer, const struct screen *screen);
void why_print_histogram(const struct call_census *census, const struct screen *screen);
