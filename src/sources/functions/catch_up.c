#include "sources/functions/catch_up.h"

#include <errno.h>

#include "sources/functions/attach.h"
#include "sources/functions/follow.h"
#include "sources/functions/kin.h"
#include "sources/functions/switching.h"
#include "sources/functions/threads.h"

static bool has_missed_libraries(const struct image *image, const struct process_memory *memory)
{
	uint8_t flag = 0;

	process_memory_read_some(memory,
				 image->injection.home + HOME_OFFSET(state.libraries_missed), &flag,
				 sizeof(flag));
	return flag;
}

// While the program runs. The pause meets the failures again.
static struct error *plan_new_files(struct injector *injector)
{
	CLEANUP(patcher_deinit) struct patcher scratch = injector->patcher;

	TRY(notes_load(&scratch.notes, scratch.memory, scratch.home));
	patcher_note_files(&scratch, &injector->mappings);
	return NULL;
}

static struct error *patch_held(struct hold *hold, const struct image *image,
				struct injector *injector)
{
	const bool are_missed = false;

	if (!image_is_in(image, &hold->memory) || !has_missed_libraries(image, &hold->memory))
		return NULL;
	TRY(take_worker(injector, hold));
	struct error *error = injector_update(injector);

	injector_release_thread(injector);
	TRY(error);
	TRY(switch_held_process(hold, image, &injector->patcher.failures));
	return injector_put(injector, HOME_OFFSET(state.libraries_missed), &are_missed,
			    sizeof(are_missed));
}

static struct error *pause_and_patch(struct function_source *source, const struct image *image,
				     pid_t pid, pid_t tid)
{
	// The injector would describe the new program there, if the process has just executed one.
	struct injection injection = image->injection;
	CLEANUP(injector_deinit) struct injector injector;

	TRY(injector_init(&injector, &injection, tid, &source->modules,
			  &source->injection_options));
	injector.patcher.stage = PATCH_STUBS;
	injector.patcher.is_attaching = true;
	injector.patcher.home = image->injection.home;
	injector.patcher.key_offset = image->injection.key_offset;
	TRY(plan_new_files(&injector));

	CLEANUP(hold_deinit) struct hold hold;

	TRY(hold_init(&hold, source, pid));
	TRY(patch_held(&hold, image, &injector));
	hold_release(&hold);
	if (injector.patcher.failures.count)
		report_failures(source, thread_get(source, pid, pid, 0, hold.end_ns),
				&injector.patcher.failures, hold.end_ns);
	return NULL;
}

static struct error *catch_up(struct function_source *source, struct image *image, pid_t pid,
			      const struct process_memory *memory)
{
	struct error *error = has_missed_libraries(image, memory)
				      ? pause_and_patch(source, image, pid, memory->tid)
				      : NULL;

	if (!error || (error->errnum != EAGAIN && image_is_in(image, memory)))
		return error;
	error_free(error);
	source->wants_catching_up = true;
	return NULL;
}

struct error *catch_up_with_libraries(struct function_source *source)
{
	source->wants_catching_up = false;
	return visit_traced_processes(source, catch_up, NULL);
}
