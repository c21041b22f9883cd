#include "code/kernel_image.h"

#include "base/memory.h"
#include "symbols/kernel_symbols.h"

struct code_image *kernel_image_create(struct image_commons *commons)
{
	static const struct image_kind kind = { 0 };
	struct code_image *image = NEW(struct code_image);

	code_image_init(image, &kind, commons, &(struct recorded_file){ KERNEL_OWN_MODULE });
	image->module.is_kernel = true;
	image->absence = "the kernel's code is not read yet";
	return image;
}

void kernel_image_set(struct code_image *image, const struct recorded_kernel *recorded)
{
}

void kernel_image_add_module(struct code_image *image, const struct recorded_file *file,
			     uint64_t start, uint64_t end)
{
}

struct error *kernel_image_check(struct code_image *image)
{
	return NULL;
}
