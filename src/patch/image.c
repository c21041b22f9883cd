// Turns a plan's sites into bytes for one placement.
#include "patch/planner.h"
#include "patch/x86_64/assembler.h"

static struct code_edit *begin_edit(struct patch_image *image, const struct patch_plan *plan,
				    const struct patch_placement *placement, uint64_t address,
				    uint32_t size, uint32_t unit)
{
	return VECTOR_PUSH(&image->edits,
			   (struct code_edit){
				   .address = placement->load_bias + address,
				   .size = size,
				   .offset = (uint32_t)image->edit_bytes.size,
				   .original = elf_file_bytes(plan->details->file, address, size),
				   .unit = unit,
			   });
}

static int compare_edits(const void *left, const void *right)
{
	const struct code_edit *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

uint64_t patch_stubs_size(const struct patch_plan *plan, const struct function_recipes *recipes)
{
	const struct patch_placement placement = { .recipes = recipes };
	CLEANUP(buffer_deinit) struct buffer stub = { 0 };
	struct stub_assembly assembly = { &stub, &placement, &plan->details->sites };
	uint64_t size = 0;

	VECTOR_FOR_EACH(site, &assembly.list->sites) {
		stub.size = 0;
		assemble_stub(&assembly, site);
		size += stub.size;
	}
	return size;
}

void patch_image_init(struct patch_image *image, const struct patch_plan *plan,
		      const struct patch_placement *placement)
{
	const struct site_list *list = &plan->details->sites;
	CLEANUP(stub_assembly_deinit)
	struct stub_assembly assembly = { &image->stubs, placement, list, image };

	*image = (struct patch_image){ 0 };
	VECTOR_FOR_EACH(site, &list->sites) {
		if (site->size) {
			begin_edit(image, plan, placement, site->address, site->size, site->unit);
			assemble_detour(&image->edit_bytes, placement->load_bias + site->address,
					site->size, placement->stub_address + image->stubs.size);
		}
		assemble_stub(&assembly, site);
	}
	assemble_local_jumps(&assembly);
	VECTOR_FOR_EACH(door, &list->doors) {
		begin_edit(image, plan, placement, door->address, door->size, door->unit)
			->is_island = door->is_island;
		assemble_door(&image->edit_bytes, &assembly, door);
	}
	VECTOR_FOR_EACH(redirection, &list->redirections) {
		begin_edit(image, plan, placement, redirection->branch.address,
			   redirection->branch.size, redirection->unit);
		assemble_redirection(&image->edit_bytes, redirection);
	}
	if (list->redirections.count || list->doors.count)
		VECTOR_SORT(&image->edits, compare_edits);
}

void patch_image_deinit(struct patch_image *image)
{
	buffer_deinit(&image->stubs);
	buffer_deinit(&image->edit_bytes);
	VECTOR_DEINIT(&image->edits);
	VECTOR_DEINIT(&image->resume_points);
	VECTOR_DEINIT(&image->events);
}
