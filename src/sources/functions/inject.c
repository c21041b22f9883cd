#include "sources/functions/inject.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "probe/image.h"
#include "process/tracee.h"

#define MAIN_STACK_MAX (UINT64_C(64) << 30)
#define HOME_SPAN(from, to) (HOME_OFFSET(to) - HOME_OFFSET(from))

// Where each libc caches the thread id. The probe checks the guess against the kernel.
enum {
	GLIBC_KEY_OFFSET = 0x2d0,
	MUSL_KEY_OFFSET = 0x30
};

struct injector {
	struct injection *injection;
	const struct injection_options *options;
	struct process_memory memory;
	struct task_status status;
	struct mappings mappings;
	struct remote_calls calls;
	struct patcher patcher;
	const struct mapping *vdso;
	bool filtered; // by seccomp, beyond what weft itself runs under
};

static void injector_deinit(struct injector *injector)
{
	remote_calls_deinit(&injector->calls);
	patcher_deinit(&injector->patcher);
	mappings_deinit(&injector->mappings);
	task_status_deinit(&injector->status);
	process_memory_deinit(&injector->memory);
}

static struct error *check_process(struct injector *injector, pid_t pid)
{
	CLEANUP(task_status_deinit) struct task_status own;

	if (!task_status_init(&own, getpid()) || !task_status_init(&injector->status, pid))
		return error_errno("cannot read the status of process %d", pid);
	injector->filtered = injector->status.seccomp_filters > own.seccomp_filters;
	if (injector->filtered && !tracee_suspend_seccomp(pid))
		return error_remedy(
			error_new("it starts under a seccomp filter"),
			"run weft as root, which can pause the filter while it sets up");
	return NULL;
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

static struct stack_range main_stack(pid_t pid, uint64_t sp)
{
	struct rlimit limit = { RLIM_INFINITY };

	prlimit(pid, RLIMIT_STACK, NULL, &limit);
	return (struct stack_range){
		sp - (limit.rlim_cur < MAIN_STACK_MAX ? limit.rlim_cur : MAIN_STACK_MAX),
		sp + PROBE_PAGE,
	};
}

// Every 64-bit process has the same vDSO as we do.
static struct error *find_system_clock(const struct injector *injector, uint64_t *address)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	uintptr_t ours = vdso ? (uintptr_t)dlsym(vdso, "__vdso_clock_gettime") : 0;

	if (!ours)
		return error_new("the vDSO has no clock_gettime");
	*address = injector->vdso->start + (ours - getauxval(AT_SYSINFO_EHDR));
	return NULL;
}

static struct error *put(const struct injector *injector, size_t offset, const void *bytes,
			 size_t size)
{
	return process_memory_write(&injector->memory, injector->injection->home + offset, bytes,
				    size);
}

static struct error *write_probe(struct injector *injector)
{
	struct probe_config config = {
		.recorder = recorder_token(),
		.key_offset = injector->injection->key_offset,
		.wait_when_full = injector->options->wait_when_full,
		.glibc = injector->patcher.executable->elf->for_glibc,
		.pool_name = "weft",
	};
	const bool foreign_ids = injector->status.in_child_namespace;
	const int32_t pid = injector->status.inner_tid;

	if (getrandom(&config.cookie, sizeof(config.cookie), 0) < 0)
		return error_errno("cannot get random bytes");
	injector->injection->cookie = config.cookie;
	if (!injector->options->tsc)
		TRY(find_system_clock(injector, &config.clock_gettime));
	TRY(put(injector, HOME_OFFSET(code), probe_image, (size_t)(probe_image_end - probe_image)));
	TRY(put(injector, HOME_OFFSET(config), &config, sizeof(config)));
	TRY(put(injector, HOME_OFFSET(state.quiet), &injector->filtered, sizeof(bool)));
	TRY(put(injector, HOME_OFFSET(state.foreign_ids), &foreign_ids, sizeof(bool)));
	return put(injector, HOME_OFFSET(process.pid), &pid, sizeof(pid));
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
	TRY(shared_pool_init(&injector->injection->pool, calls, home + HOME_OFFSET(pool),
			     home + HOME_OFFSET(config.pool_name)));
	if (injector->filtered)
		injector->injection->pool.memory->control.modes = POOL_QUIET;
	return REMOTE_CALL(calls, madvise, NULL, home + HOME_OFFSET(pool), sizeof(struct pool),
			   MADV_DONTDUMP);
}

static struct error *build_home(struct injector *injector)
{
	uint64_t *home = &injector->injection->home;

	TRY(error_remedy(REMOTE_CALL(&injector->calls, mmap, home, 0, sizeof(struct probe_home),
				     PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, (uint64_t)-1, 0),
			 "the probe needs %s of address space: raise `ulimit -v` and `ulimit -d`",
			 format_size(sizeof(struct probe_home)).text));
	// Patched code may run before libc has set a thread pointer.
	injector->calls.registers.fs_base = *home + HOME_OFFSET(state.early_thread);

	struct error *error = furnish_home(injector);

	if (error) {
		injector->calls.registers.fs_base = 0;
		error_free(REMOTE_CALL(&injector->calls, munmap, NULL, *home,
				       sizeof(struct probe_home)));
	}
	return error;
}

// Does what the probe would do with the notes. Returns whether any asked for memory.
static bool map_stubs(struct injector *injector)
{
	bool asked = false;

	VECTOR_FOR_EACH(note, &injector->patcher.notes) {
		if (note->state != MODULE_WANTS_MAP)
			continue;
		struct error *error = REMOTE_CALL(&injector->calls, mmap, NULL, note->stubs,
						  note->stubs_size, PROT_READ | PROT_EXEC,
						  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
						  (uint64_t)-1, 0);

		note->state = error ? MODULE_UNPLACED : MODULE_MAPPED;
		error_free(error);
		asked = true;
	}
	return asked;
}

static struct error *patch_mapped_files(struct injector *injector)
{
	injector->patcher.home = injector->injection->home;
	injector->patcher.key_offset = injector->injection->key_offset;
	TRY(patcher_update(&injector->patcher));
	while (map_stubs(injector)) {
		TRY(patcher_store_notes(&injector->patcher));
		TRY(patcher_update(&injector->patcher));
	}
	return NULL;
}

static struct error *inject(struct injector *injector, pid_t pid)
{
	TRY(check_process(injector, pid));
	TRY(process_memory_init(&injector->memory, pid));
	TRY(remote_calls_init(&injector->calls, &injector->memory));
	// Only now, as a 32-bit program's auxiliary vector has another form.
	if (proc_auxv(pid, AT_SECURE))
		return error_new("it runs with raised privileges");
	TRY(mappings_init(&injector->mappings, pid));
	TRY(open_executable(injector, pid));
	injector->injection->main_stack = main_stack(pid, injector->calls.registers.rsp);
	injector->vdso = mappings_find(&injector->mappings, proc_auxv(pid, AT_SYSINFO_EHDR));
	if (!injector->vdso)
		return error_remedy(error_new("it has no vDSO"), "boot without vdso=0");
	// The vDSO ends with section headers and padding, which nothing runs.
	TRY(remote_calls_begin(&injector->calls, injector->vdso->end - REMOTE_CODE_SIZE));
	TRY(build_home(injector));
	return patch_mapped_files(injector);
}

struct error *injection_init(struct injection *injection, pid_t pid, struct modules *modules,
			     const struct injection_options *options, error_list *failures)
{
	CLEANUP(injector_deinit)
	struct injector injector = {
		.injection = injection,
		.options = options,
		.memory = NO_PROCESS_MEMORY,
		.patcher = { .modules = modules, .memory = &injector.memory },
	};

	*injection = (struct injection){ 0 };
	struct error *error = inject(&injector, pid);

	*failures = injector.patcher.failures;
	injector.patcher.failures = (error_list){ 0 };
	if (error)
		injection_deinit(injection);
	return error;
}

void injection_deinit(struct injection *injection)
{
	shared_pool_deinit(&injection->pool);
}
