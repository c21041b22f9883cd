#include "sources/functions/injector.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/numbers.h"
#include "base/units.h"
#include "probe/image.h"

#define MAIN_STACK_MAX (UINT64_C(64) << 30)
#define HOME_SPAN(from, to) (HOME_OFFSET(to) - HOME_OFFSET(from))

// Where each libc caches the thread id. The probe checks the guess against the kernel.
enum {
	GLIBC_KEY_OFFSET = 0x2d0,
	MUSL_KEY_OFFSET = 0x30
};

void injector_deinit(struct injector *injector)
{
	injector_release_thread(injector);
	patcher_deinit(&injector->patcher);
	mappings_deinit(&injector->mappings);
	task_status_deinit(&injector->status);
	process_memory_deinit(&injector->memory);
}

bool task_is_filtered(const struct task_status *status)
{
	CLEANUP(task_status_deinit) struct task_status own = { 0 };

	return status->seccomp_filters && task_status_init(&own, getpid()) &&
	       status->seccomp_filters > own.seccomp_filters;
}

bool any_thread_is_filtered(pid_t pid)
{
	CLEANUP(pid_list_deinit) pid_list tids = { 0 };

	list_threads(pid, &tids);
	VECTOR_FOR_EACH(tid, &tids) {
		CLEANUP(task_status_deinit) struct task_status status;

		if (task_status_init(&status, *tid) && task_is_filtered(&status))
			return true;
	}
	return false;
}

static struct error *open_executable(struct injector *injector, pid_t pid)
{
	const struct mapping *entry = mappings_find(&injector->mappings, proc_auxv(pid, AT_ENTRY));

	if (!entry || !entry->inode)
		return error_new("its entry point lies outside its file");
	injector->patcher.executable_inode = entry->inode;
	TRY(modules_open(injector->patcher.modules, pid, entry, true,
			 &injector->patcher.executable));
	injector->injection->executable_inode = injector->patcher.executable->identity.st_ino;
	injector->injection->key_offset =
		injector->patcher.executable->elf->for_glibc ? GLIBC_KEY_OFFSET : MUSL_KEY_OFFSET;
	return NULL;
}

static struct stack_range main_stack(pid_t tid, const struct mappings *mappings)
{
	const struct mapping *stack = mappings_named(mappings, "[stack]");
	struct rlimit limit = { RLIM_INFINITY };

	prlimit(tid, RLIMIT_STACK, NULL, &limit);
	uint64_t size = smaller(limit.rlim_cur, MAIN_STACK_MAX);

	return stack ? (struct stack_range){ stack->end - size, stack->end }
		     : (struct stack_range){ 0 };
}

struct error *injector_init(struct injector *injector, struct injection *injection, pid_t tid,
			    struct modules *modules, const struct injection_options *options)
{
	*injector = (struct injector){
		.injection = injection,
		.options = options,
		.memory = NO_PROCESS_MEMORY,
		.patcher = { .modules = modules, .memory = &injector->memory },
	};
	if (!task_status_init(&injector->status, tid))
		return error_errno("cannot read the status of process %d", tid);
	injector->filtered = task_is_filtered(&injector->status);
	TRY(process_memory_init(&injector->memory, tid));
	TRY(mappings_init(&injector->mappings, tid));
	injection->main_stack = main_stack(tid, &injector->mappings);
	return open_executable(injector, tid);
}

static struct error *begin_calls(struct injector *injector)
{
	if (injector->calls.code)
		return NULL;
	return remote_calls_init(&injector->calls, &injector->memory, injector->thread,
				 mappings_vdso(&injector->mappings));
}

void injector_release_thread(struct injector *injector)
{
	remote_calls_deinit(&injector->calls);
	injector->thread = NULL;
}

// Every 64-bit process has the same vDSO as we do.
static struct error *find_system_clock(const struct injector *injector, uint64_t *address)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	uintptr_t ours = vdso ? (uintptr_t)dlsym(vdso, "__vdso_clock_gettime") : 0;

	if (!ours)
		return error_new("the vDSO has no clock_gettime");
	*address = mappings_vdso(&injector->mappings)->start + (ours - getauxval(AT_SYSINFO_EHDR));
	return NULL;
}

struct error *injector_put(const struct injector *injector, size_t home_offset, const void *bytes,
			   size_t size)
{
	return process_memory_write(&injector->memory, injector->injection->home + home_offset,
				    bytes, size);
}

static struct error *write_probe(struct injector *injector)
{
	struct probe_config config = {
		.magic = PROBE_MAGIC,
		.recorder = recorder_token(),
		.key_offset = injector->injection->key_offset,
		.wait_when_full = injector->options->wait_when_full,
		.glibc = injector->patcher.executable->elf->for_glibc,
		.pool_name = "weft",
		.patience_ticks = injector->options->patience_ticks,
	};
	const bool foreign_ids = injector->status.in_child_namespace;
	const int32_t pid = injector->status.inner_pid;

	if (getrandom(&config.cookie, sizeof(config.cookie), 0) < 0)
		return error_errno("cannot get random bytes");
	injector->injection->cookie = config.cookie;
	config.asks_for_time = !injector->options->tsc && !system_clock_is_in_vdso();
	if (!injector->options->tsc)
		TRY(find_system_clock(injector, &config.clock_gettime));
	TRY(injector_put(injector, HOME_OFFSET(code), probe_image->bytes, probe_image->size));
	TRY(injector_put(injector, HOME_OFFSET(config), &config, sizeof(config)));
	TRY(injector_put(injector, HOME_OFFSET(state.quiet), &injector->filtered, sizeof(bool)));
	TRY(injector_put(injector, HOME_OFFSET(state.foreign_ids), &foreign_ids, sizeof(bool)));
	return injector_put(injector, HOME_OFFSET(process.pid), &pid, sizeof(pid));
}

static struct error *furnish_home(struct injector *injector)
{
	struct remote_calls *calls = &injector->calls;
	const uint64_t home = injector->injection->home;

	// A new mapping, since a policy may forbid making writable memory executable.
	TRY(REMOTE_CALL(calls, mmap, NULL, home, HOME_SPAN(code, state), PROT_READ | PROT_EXEC,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, (uint64_t)-1, 0));
	TRY(REMOTE_CALL(calls, madvise, NULL, home + HOME_OFFSET(process),
			HOME_SPAN(process, writers), MADV_WIPEONFORK));
	TRY(REMOTE_CALL(calls, madvise, NULL, home + HOME_OFFSET(tables), HOME_SPAN(tables, pool),
			MADV_WIPEONFORK));
	// The tables are sparse. This fails only where there are no huge pages to avoid.
	error_free(REMOTE_CALL(calls, madvise, NULL, home, HOME_OFFSET(pool), MADV_NOHUGEPAGE));
	TRY(write_probe(injector));
	// A later weft can find it now.
	calls->guarded.size = 0;
	TRY(shared_pool_init(&injector->injection->pool, calls, home + HOME_OFFSET(pool),
			     home + HOME_OFFSET(config.pool_name)));
	if (injector->filtered)
		injector->injection->pool.memory->control.modes = POOL_QUIET;
	return REMOTE_CALL(calls, madvise, NULL, home + HOME_OFFSET(pool), sizeof(struct pool),
			   MADV_DONTDUMP);
}

struct error *injector_build_home(struct injector *injector)
{
	uint64_t *home = &injector->injection->home;

	TRY(begin_calls(injector));
	remote_calls_guard_mapping(&injector->calls, sizeof(struct probe_home));
	TRY(error_remedy(REMOTE_CALL(&injector->calls, mmap, home, 0, sizeof(struct probe_home),
				     PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, (uint64_t)-1, 0),
			 "the probe needs %s of address space: raise `ulimit -v` and `ulimit -d`",
			 format_size(sizeof(struct probe_home)).text));
	injector->patcher.home = *home;
	injector->patcher.key_offset = injector->injection->key_offset;

	struct error *error = furnish_home(injector);

	injector->calls.guarded.size = 0;
	if (error)
		error_free(REMOTE_CALL(&injector->calls, munmap, NULL, *home,
				       sizeof(struct probe_home)));
	return error;
}

// The note gets its memory in the same step, so that a later weft can find it.
static struct error *map_for_note(struct injector *injector, struct module_note *note)
{
	struct patcher *patcher = &injector->patcher;
	uint64_t wanted = note->stubs;

	note->stubs = 0;
	note->state = MODULE_MAPPED;
	TRY(patcher_store_notes(patcher));
	TRY(begin_calls(injector));
	remote_calls_store_result(&injector->calls,
				  note_stubs_field(&patcher->notes, note, patcher->home));
	return REMOTE_CALL(&injector->calls, mmap, &note->stubs, wanted, note->stubs_size,
			   PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
			   (uint64_t)-1, 0);
}

// Does what the probe would do with the notes. Returns whether any asked for memory.
static bool map_stubs(struct injector *injector)
{
	bool asked = false;

	VECTOR_FOR_EACH(note, &injector->patcher.notes) {
		if (note->state != MODULE_WANTS_MAP)
			continue;
		struct error *error = map_for_note(injector, note);

		note->state = error ? MODULE_UNPLACED : MODULE_MAPPED;
		error_free(error);
		asked = true;
	}
	return asked;
}

struct error *injector_update(struct injector *injector)
{
	TRY(patcher_update(&injector->patcher));
	while (map_stubs(injector)) {
		TRY(patcher_store_notes(&injector->patcher));
		TRY(patcher_update(&injector->patcher));
	}
	return NULL;
}
