#include "sources/functions/switching.h"

#include <errno.h>

#include "sources/functions/code_writer.h"
#include "sources/functions/in_progress.h"
#include "sources/functions/kin.h"

static struct error *switch_file(const struct code_site *site, const struct site_numbers *sites,
				 struct thread_stacks *stacks)
{
	CLEANUP(rewrite_deinit) struct rewrite rewrite = { 0 };

	TRY(prepare_patches(site, sites, stacks, &rewrite));
	return rewrite_commit(&rewrite, site->memory, stacks);
}

struct error *switch_held_process(struct hold *hold, const struct image *image,
				  error_list *failures)
{
	struct modules *modules = &hold->source->modules;
	CLEANUP(note_list_deinit) note_list notes = { 0 };

	// It may have executed another program since it was found.
	if (!image_is_in(image, &hold->memory))
		return NULL;
	TRY(notes_load(&notes, &hold->memory, image->injection.home));
	VECTOR_FOR_EACH(note, &notes) {
		struct module *module = note_patched_module(note, modules, &hold->mappings);
		struct error *error =
			module ? switch_file(&(struct code_site){ &hold->memory, note, module },
					     &modules->sites, &hold->stacks)
			       : NULL;

		if (error)
			VECTOR_PUSH(failures,
				    error_context(error, "cannot patch %s", module->elf->path));
	}
	return NULL;
}

// This also assembles what the pause will need.
static bool needs_pause(struct modules *modules, const struct image *image,
			const struct process_memory *memory)
{
	CLEANUP(note_list_deinit) note_list notes = { 0 };
	CLEANUP(mappings_deinit) struct mappings mappings;
	bool differs = false;

	error_free(mappings_init(&mappings, memory->tid)
			   ?: notes_load(&notes, memory, image->injection.home));
	VECTOR_FOR_EACH(note, &notes) {
		CLEANUP(rewrite_deinit) struct rewrite rewrite = { 0 };
		struct module *module = note_patched_module(note, modules, &mappings);

		if (module)
			error_free(prepare_patches(&(struct code_site){ memory, note, module },
						   &modules->sites, NULL, &rewrite));
		differs |= rewrite.spans.count > 0;
	}
	return differs;
}

static struct error *pause_and_switch(struct function_source *source, struct image *image,
				      pid_t pid)
{
	CLEANUP(hold_deinit) struct hold hold;
	error_list failures = { 0 };

	TRY(hold_init(&hold, source, pid));
	struct error *error = switch_held_process(&hold, image, &failures);

	hold_release(&hold);
	VECTOR_FOR_EACH(failure, &failures)
		error = error_first(error, *failure);
	VECTOR_DEINIT(&failures);
	if (source->wants_calls_in_progress && image_is_in(image, &hold.memory))
		adopt_calls_in_progress(&hold, image);
	return error;
}

static struct error *switch_process(struct function_source *source, struct image *image, pid_t pid,
				    const struct process_memory *memory)
{
	struct error *error = needs_pause(&source->modules, image, memory)
				      ? pause_and_switch(source, image, pid)
				      : NULL;

	if (!error || error->errnum != EAGAIN)
		return error;
	error_free(error);
	source->wants_switching = true;
	return NULL;
}

struct error *switch_all_processes(struct function_source *source)
{
	source->wants_switching = false;
	struct error *error = visit_traced_processes(source, switch_process, NULL);

	source->wants_calls_in_progress &= source->wants_switching;
	return error;
}
