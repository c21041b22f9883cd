#include "sources/functions/code_writer.h"

#include <string.h>

#include "base/memory.h"
#include "probe/image.h"
#include "sources/functions/undo_log.h"

enum {
	CACHE_LINE = 64
};

static const struct probe_header *probe_header(void)
{
	return (const struct probe_header *)probe_image->bytes;
}

// Each run of stubs starts with its own copy of the probe's fast path, within a direct call's
// reach.
static uint64_t gate_size(void)
{
	return (probe_header()->gate_end - probe_header()->gate + CACHE_LINE - 1) & -CACHE_LINE;
}

static void fill_blank(uint8_t *gate, uint32_t field, uint64_t value, size_t size)
{
	memcpy(gate + field - probe_header()->gate, &value, size);
}

static uint64_t in_gate(const struct code_site *site, uint32_t offset)
{
	return site->note->stubs + offset - probe_header()->gate;
}

static struct error *write_gate(const struct code_site *site, uint64_t home, uint32_t key_offset)
{
	const struct probe_header *probe = probe_header();
	size_t size = probe->gate_end - probe->gate;
	AUTO_FREE uint8_t *gate = memcpy(xmalloc(size), probe_image->bytes + probe->gate, size);

	fill_blank(gate, probe->key_offset_field, key_offset, sizeof(uint32_t));
	fill_blank(gate, probe->writers_field, home + HOME_OFFSET(writers), sizeof(uint64_t));
	fill_blank(gate, probe->slow_event_field, home + probe->slow_event, sizeof(uint64_t));
	fill_blank(gate, probe->slow_hook_field, home + probe->slow_hook, sizeof(uint64_t));
	fill_blank(gate, probe->sequence_start_field, in_gate(site, probe->sequence_start),
		   sizeof(uint64_t));
	fill_blank(gate, probe->sequence_abort_field, in_gate(site, probe->sequence_abort),
		   sizeof(uint64_t));
	return process_memory_write(site->memory, site->note->stubs, gate, size);
}

uint64_t stub_region_size(const struct module *module)
{
	return page_up(gate_size() + (module->values.stub_size ?: module->plan->stub_size) +
		       undo_log_size(module->plan));
}

static uint64_t first_stub(const struct code_site *site)
{
	return site->note->stubs + gate_size();
}

void forget_placement(struct module *module)
{
	patch_image_deinit(&module->placed.image);
	module->placed = (struct placed_image){ 0 };
}

static const struct patch_image *image_for(const struct code_site *site)
{
	const struct probe_header *probe = probe_header();
	struct module *module = site->module;
	struct placed_image *placed = &module->placed;
	const struct patch_placement placement = {
		.load_bias = module_load_bias(module, site->note->base),
		.stub_address = first_stub(site),
		.event_entry = in_gate(site, probe->event_entry),
		.hook_entry = in_gate(site, probe->hook_entry),
		.first_function = module->first_site,
		.recipes = module->values.recipes,
	};

	if (placed->base == site->note->base && placed->stubs == site->note->stubs)
		return &placed->image;
	forget_placement(module);
	placed->base = site->note->base;
	placed->stubs = site->note->stubs;
	patch_image_init(&placed->image, module->plan, &placement);
	return &placed->image;
}

struct error *write_stubs(const struct code_site *site, uint64_t home, uint32_t key_offset)
{
	const struct patch_image *image = image_for(site);
	const struct module_note *note = site->note;
	CLEANUP(buffer_deinit) struct buffer log = { 0 };

	undo_log_put(&log, image, note->base);
	TRY(write_gate(site, home, key_offset));
	TRY(process_memory_write(site->memory, first_stub(site), image->stubs.bytes,
				 image->stubs.size));
	return process_memory_write(site->memory, note->stubs + note->stubs_size - log.size,
				    log.bytes, log.size);
}

static uint8_t *wanted_units(const struct module *module, const struct site_numbers *sites)
{
	uint8_t *units = xcalloc(module->plan->unit_count, sizeof(*units));

	units[UNIT_OF_HOOKS] = UNIT_ON;
	units[UNIT_OF_MARKS] = sites->all_off ? 0 : UNIT_ON;
	for (uint32_t i = 0; i < module->plan->functions.count; i++)
		if (site_is_on(sites, module->first_site + i))
			units[FIRST_FUNCTION_UNIT + i] = UNIT_ON;
	patch_plan_complete_units(module->plan, units);
	return units;
}

static void add_change(struct rewrite *rewrite, struct code_change change, bool is_reversed)
{
	struct code_change *added = VECTOR_PUSH(&rewrite->changes, change);

	if (is_reversed) {
		added->wanted = change.other;
		added->other = change.wanted;
	}
}

static void add_moves(struct rewrite *rewrite, const struct code_site *site, const uint8_t *units,
		      const struct thread_stacks *stacks)
{
	VECTOR_FOR_EACH(resumption, &stacks->resumptions)
		map_insert(&rewrite->moves, resumption->pc);
	VECTOR_FOR_EACH(point, &site->module->placed.image.resume_points) {
		uint64_t *to = map_find(&rewrite->moves, point->address);

		if (to && units[point->unit] & UNIT_PRESENT)
			*to = first_stub(site) + point->offset;
	}
}

struct error *prepare_patches(const struct code_site *site, const struct site_numbers *sites,
			      const struct thread_stacks *stacks, struct rewrite *rewrite)
{
	const struct patch_image *image = image_for(site);
	AUTO_FREE uint8_t *units = wanted_units(site->module, sites);

	VECTOR_FOR_EACH(event, &image->events)
		if (units[event->unit] & UNIT_PRESENT)
			add_change(rewrite,
				   (struct code_change){ first_stub(site) + event->offset,
							 image->stubs.bytes + event->offset,
							 event->muted, .size = MUTE_SIZE },
				   !(units[event->unit] & event->state));
	VECTOR_FOR_EACH(edit, &image->edits) {
		const uint8_t *patched = image->edit_bytes.bytes + edit->offset;

		add_change(rewrite,
			   (struct code_change){ edit->address, patched, edit->original,
						 edit->is_island ? patched : NULL, edit->size },
			   !(units[edit->unit] & UNIT_PRESENT));
	}
	if (stacks)
		add_moves(rewrite, site, units, stacks);
	return rewrite_prepare(rewrite, site->memory);
}
