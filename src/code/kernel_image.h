// The kernel and its modules, as one image. These serve the functions of the same names in
// finder.h.
#pragma once

#include "code/image_kinds.h"

struct code_image *kernel_image_create(struct image_commons *commons);
void kernel_image_set(struct code_image *image, const struct recorded_kernel *recorded);
void kernel_image_add_module(struct code_image *image, const struct recorded_file *file,
			     uint64_t start, uint64_t end);
struct error *kernel_image_check(struct code_image *image);
