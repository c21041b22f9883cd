// Reads images' DWARF on a thread of its own, since inflating libc's alone takes 60 ms.
#pragma once

#include "code/image.h"

struct read_ahead *read_ahead_create(void);

// Waits for the image that is being read, and leaves the rest.
void read_ahead_destroy(struct read_ahead *ahead);

// Only the first few images are taken, and each once.
void read_ahead_add(struct read_ahead *ahead, struct code_image *image);
