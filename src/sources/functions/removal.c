#include "sources/functions/removal.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/memory.h"
#include "base/units.h"
#include "process/tracee.h"
#include "sources/functions/hold.h"
#include "sources/functions/injector.h"
#include "sources/functions/undo_log.h"

enum {
	UNDO_LOG_SIZE_MAX = 1 << 29,
	// Each waits twice as long as the last for the threads to leave, a second in all.
	LOOKS_MAX = 12,
	LOOKS_AT_OLD_MAX = 10, // since the attach waits
	FIRST_WAIT_NS = 500 * 1000,
	// The probe's call of the vDSO's clock has its return address within this many bytes.
	VDSO_STACK_REACH = 512,
};

struct removal {
	struct hold hold;
	struct probe_place probe;
	note_list notes;
};

static void removal_deinit(struct removal *removal)
{
	hold_deinit(&removal->hold);
	note_list_deinit(&removal->notes);
}

static bool read_config(const struct process_memory *memory, uint64_t home,
			struct probe_config *config)
{
	return process_memory_read_some(memory, home + HOME_OFFSET(config), config,
					sizeof(*config)) == sizeof(*config) &&
	       config->magic == PROBE_MAGIC;
}

static pid_t recorder_of(const struct process_memory *memory, uint64_t home)
{
	uint32_t recorder = 0;

	process_memory_read_some(memory, home + HOME_TO_RECORDER, &recorder, sizeof(recorder));
	return (pid_t)(recorder & FUTEX_OWNER_MASK);
}

// Stubs that lie just before a home may share its first mapping, so that is known by its end.
void find_probes(const struct process_memory *memory, const struct mappings *mappings,
		 probe_list *probes)
{
	VECTOR_FOR_EACH(mapping, &mappings->list) {
		uint64_t home = mapping->end - HOME_OFFSET(state);
		struct probe_config config;

		if (!mapping->executable || mapping->inode ||
		    mapping->end - mapping->start < HOME_OFFSET(state) ||
		    !read_config(memory, home, &config))
			continue;
		VECTOR_PUSH(probes,
			    (struct probe_place){ home, config.cookie, recorder_of(memory, home),
						  .is_old = true });
	}
}

static struct error *restore_file(struct hold *hold, const struct module_note *note)
{
	if (note->undo_size > note->stubs_size || note->undo_size > UNDO_LOG_SIZE_MAX)
		return error_new("the program has overwritten weft's list of its libraries");
	CLEANUP(rewrite_deinit) struct rewrite rewrite = { 0 };
	AUTO_FREE uint8_t *log = xmalloc(note->undo_size);

	TRY(process_memory_read(&hold->memory, note->stubs + note->stubs_size - note->undo_size,
				log, note->undo_size));
	TRY(undo_log_read(cursor_over(log, note->undo_size, "the list of patches"), note->base,
			  &rewrite));
	TRY(rewrite_prepare(&rewrite, &hold->memory));
	return rewrite_commit(&rewrite, &hold->memory, &hold->stacks);
}

static struct error *restore_code(struct removal *removal)
{
	struct error *first = NULL;

	VECTOR_FOR_EACH(note, &removal->notes)
		if (note_has_patches(note, &removal->hold.mappings))
			first = error_first(first, restore_file(&removal->hold, note));
	return first;
}

static bool is_probes(const struct removal *removal, uint64_t address)
{
	VECTOR_FOR_EACH(note, &removal->notes)
		if (note_owns_memory(note, removal->probe.home) &&
		    address - note->stubs < note->stubs_size)
			return true;
	return address - removal->probe.home < HOME_OFFSET(state);
}

static bool is_called_by_probe(const struct removal *removal, uint64_t sp)
{
	for (uint64_t at = sp, word; at < sp + VDSO_STACK_REACH; at += sizeof(word))
		if (thread_stacks_read(&removal->hold.stacks, at, &word) &&
		    is_probes(removal, word))
			return true;
	return false;
}

static bool is_in_use(const struct removal *removal, const struct probe_config *config)
{
	const struct mapping *vdso = mappings_vdso(&removal->hold.mappings);

	VECTOR_FOR_EACH(place, &removal->hold.stacks.resumptions)
		if (is_probes(removal, place->pc) ||
		    (config->clock_gettime &&
		     mappings_find(&removal->hold.mappings, place->pc) == vdso &&
		     is_called_by_probe(removal, place->sp)))
			return true;
	return false;
}

static struct error *take_back_thread_pointers(struct removal *removal)
{
	VECTOR_FOR_EACH(thread, &removal->hold.pause.threads) {
		if (thread->registers.fs_base != early_thread_pointer(removal->probe.home))
			continue;
		thread->registers.fs_base = 0;
		TRY(paused_thread_store(thread));
	}
	return NULL;
}

static struct error *pass_seccomp(const struct removal *removal, pid_t tid)
{
	CLEANUP(task_status_deinit) struct task_status status;

	if (task_status_init(&status, tid) && task_is_filtered(&status) &&
	    !(removal->hold.source->injection_options.may_suspend_seccomp &&
	      tracee_suspend_seccomp(tid)))
		return error_new("its seccomp filter might not allow munmap");
	return NULL;
}

// A note loses its memory in the same step, since the program may then use that for something else.
static struct error *unmap(struct removal *removal)
{
	struct hold *hold = &removal->hold;
	struct paused_thread *worker = hold_worker(hold);
	CLEANUP(remote_calls_deinit) struct remote_calls calls = { 0 };

	if (hold->may_lack_handlers)
		return error_new("it switches stacks, and is too large to search for signal "
				 "handlers that wait in a stub");
	TRY(pass_seccomp(removal, worker->tid));
	TRY(take_back_thread_pointers(removal));
	TRY(remote_calls_init(&calls, &hold->memory, worker, mappings_vdso(&hold->mappings)));
	VECTOR_FOR_EACH(note, &removal->notes) {
		if (!note_owns_memory(note, removal->probe.home))
			continue;
		remote_calls_store_result(
			&calls, note_stubs_field(&removal->notes, note, removal->probe.home));
		TRY(REMOTE_CALL(&calls, munmap, NULL, note->stubs, note->stubs_size));
	}
	return REMOTE_CALL(&calls, munmap, NULL, removal->probe.home, sizeof(struct probe_home));
}

static void note_leftover(pid_t pid, const char *why)
{
	notice("process %d has its own code back, but keeps weft's memory until the next attach: "
	       "%s",
	       pid, why);
}

static struct error *try_removal(struct function_source *source, pid_t pid,
				 struct probe_place probe, bool *is_busy)
{
	CLEANUP(removal_deinit) struct removal removal = { .probe = probe };
	struct probe_config config;

	*is_busy = false;
	TRY(hold_init(&removal.hold, source, pid));
	if (!read_config(&removal.hold.memory, probe.home, &config) ||
	    config.cookie != probe.cookie)
		return NULL;
	// It may have been found just as another weft was setting it up.
	if (probe.is_old && recorder_of(&removal.hold.memory, probe.home))
		return NULL;
	TRY(notes_load(&removal.notes, &removal.hold.memory, probe.home));
	TRY(restore_code(&removal));
	*is_busy = is_in_use(&removal, &config);
	struct error *error = *is_busy ? NULL : unmap(&removal);

	hold_release(&removal.hold);
	if (error && task_lives(pid))
		note_leftover(pid, error->message);
	error_free(error);
	return NULL;
}

struct error *remove_probe(struct function_source *source, pid_t pid, struct probe_place probe)
{
	for (int look = 0;; look++) {
		struct error *error;
		bool is_busy;

		for (int attempt = 0;
		     should_retry(error = try_removal(source, pid, probe, &is_busy), attempt);
		     attempt++)
			continue;
		if (error || !is_busy)
			return error;
		if (look + 1 == (probe.is_old ? LOOKS_AT_OLD_MAX : LOOKS_MAX))
			break;
		nanosleep(&(struct timespec){ .tv_nsec = (long)FIRST_WAIT_NS << look }, NULL);
	}
	note_leftover(pid, "a thread that is stopped, or in a signal handler, has yet to leave it");
	return NULL;
}
