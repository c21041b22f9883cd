// Tells noise from change.
#pragma once

#include "analysis/diff/comparison.h"

// Gives each change its verdict, and finds what they have in common.
void judge_changes(struct comparison *comparison, struct comparison_options options);
