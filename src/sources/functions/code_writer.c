#include "sources/functions/code_writer.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "probe/home.h"
#include "probe/image.h"

enum {
	CACHE_LINE = 64
};

// Edits on the same or neighbouring pages, and the code that they lie in.
struct edit_run {
	const struct code_edit *first, *end;
	uint8_t *code;
	size_t size;
};

typedef VECTOR(struct edit_run) edit_runs;

static const struct probe_header *probe_header(void)
{
	return (const struct probe_header *)probe_image;
}

uint64_t gate_size(void)
{
	return (probe_header()->gate_end - probe_header()->gate + CACHE_LINE - 1) & -CACHE_LINE;
}

static void fill_blank(uint8_t *gate, uint32_t field, uint64_t value, size_t size)
{
	memcpy(gate + field - probe_header()->gate, &value, size);
}

static uint64_t in_gate(const struct code_site *site, uint32_t offset)
{
	return site->stubs + offset - probe_header()->gate;
}

static struct error *write_gate(const struct code_site *site)
{
	const struct probe_header *probe = probe_header();
	size_t size = probe->gate_end - probe->gate;
	AUTO_FREE uint8_t *gate = memcpy(xmalloc(size), probe_image + probe->gate, size);

	fill_blank(gate, probe->key_offset_field, site->key_offset, sizeof(uint32_t));
	fill_blank(gate, probe->writers_field, site->home + HOME_OFFSET(writers), sizeof(uint64_t));
	fill_blank(gate, probe->slow_event_field, site->home + probe->slow_event, sizeof(uint64_t));
	fill_blank(gate, probe->slow_hook_field, site->home + probe->slow_hook, sizeof(uint64_t));
	fill_blank(gate, probe->sequence_start_field, in_gate(site, probe->sequence_start),
		   sizeof(uint64_t));
	fill_blank(gate, probe->sequence_abort_field, in_gate(site, probe->sequence_abort),
		   sizeof(uint64_t));
	return process_memory_write(site->memory, site->stubs, gate, size);
}

static void edit_runs_deinit(edit_runs *runs)
{
	VECTOR_FOR_EACH(run, runs)
		free(run->code);
	VECTOR_DEINIT(runs);
}

static void group_edits(const struct patch_image *image, edit_runs *runs)
{
	VECTOR_FOR_EACH(edit, &image->edits) {
		if (!runs->count || edit->address / PROBE_PAGE > edit[-1].address / PROBE_PAGE + 1)
			VECTOR_PUSH(runs, (struct edit_run){ edit });

		struct edit_run *run = VECTOR_LAST(runs);

		run->end = edit + 1;
		run->size = edit->address + edit->size - run->first->address;
	}
}

static struct error *prepare_run(const struct code_site *site, const struct patch_image *image,
				 struct edit_run *run)
{
	run->code = xmalloc(run->size);
	TRY(process_memory_read(site->memory, run->first->address, run->code, run->size));
	for (const struct code_edit *edit = run->first; edit < run->end; edit++) {
		uint8_t *place = run->code + (edit->address - run->first->address);

		if (memcmp(place, edit->original, edit->size) != 0)
			return error_new("its code at %#" PRIx64 " is not as in the file, perhaps "
					 "because of a breakpoint",
					 edit->address - site->load_bias);
		memcpy(place, image->edit_bytes.bytes + edit->offset, edit->size);
	}
	return NULL;
}

struct error *write_patches(const struct code_site *site, const struct patch_plan *plan)
{
	const struct probe_header *probe = probe_header();
	const struct patch_placement placement = {
		.load_bias = site->load_bias,
		.stub_address = site->stubs + gate_size(),
		.event_entry = in_gate(site, probe->event_entry),
		.hook_entry = in_gate(site, probe->hook_entry),
		.first_function = site->first_function,
		.recipes = site->recipes,
	};
	CLEANUP(patch_image_deinit) struct patch_image image;
	CLEANUP(edit_runs_deinit) edit_runs runs = { 0 };

	patch_image_init(&image, plan, &placement);
	group_edits(&image, &runs);
	VECTOR_FOR_EACH(run, &runs)
		TRY(prepare_run(site, &image, run));
	TRY(write_gate(site));
	TRY(process_memory_write(site->memory, placement.stub_address, image.stubs.bytes,
				 image.stubs.size));
	VECTOR_FOR_EACH(run, &runs)
		TRY(process_memory_write(site->memory, run->first->address, run->code, run->size));
	return NULL;
}
