// weft cannot patch aarch64's code yet. So there is never a plan, and nothing that takes one runs.
#include "patch/plan.h"

struct error *patching_check(void)
{
	return error_new("patching functions is not supported on aarch64 yet");
}

struct error *patch_plan_create(struct elf_file *file, bool is_executable,
				const struct function_choice *choice, struct patch_plan **plan)
{
	return patching_check();
}

void patch_plan_destroy(struct patch_plan *plan)
{
	abort();
}

void patch_image_init(struct patch_image *image, const struct patch_plan *plan,
		      const struct patch_placement *placement)
{
	abort();
}

void patch_image_deinit(struct patch_image *image)
{
	abort();
}
