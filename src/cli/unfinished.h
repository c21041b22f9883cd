// An output may be gigabytes, so Ctrl-C must not leave it half written under its hidden name.
#pragma once

#include "base/private_file.h"

// The one that is being written, or NULL.
extern const char *volatile unfinished_file;
extern const struct private_folder *volatile unfinished_folder;

// From now on, a signal that ends weft removes them first.
void catch_interruptions(void);
