#include "sources/functions/inject.h"

#include <sys/auxv.h>

#include "process/tracee.h"
#include "sources/functions/injector.h"

static struct error *load_thread(struct paused_thread *thread)
{
	// The exec stop is inside execve, whose return would overwrite a register.
	TRY(tracee_step_to_syscall(thread->tid));
	TRY(tracee_load_registers(thread->tid, &thread->registers));
	if (thread->registers.cs != USER_CODE_SEGMENT_64)
		return error_new("it is a 32-bit program, and weft patches only x86-64 code");
	// Only now, as a 32-bit program's auxiliary vector has another form.
	if (proc_auxv(thread->tid, AT_SECURE))
		return error_new("it runs with raised privileges");
	return NULL;
}

static struct error *inject(struct injector *injector, struct paused_thread *thread)
{
	if (injector->filtered && !tracee_suspend_seccomp(thread->tid))
		return error_remedy(
			error_new("it starts under a seccomp filter"),
			"run weft as root, which can pause the filter while it sets up");
	injector->thread = thread;
	injector->patcher.stage = PATCH_CODE;
	TRY(injector_build_home(injector));
	// Patched code may run before libc has set a thread pointer.
	thread->registers.fs_base = early_thread_pointer(injector->injection->home);
	return injector_update(injector);
}

struct error *injection_init(struct injection *injection, pid_t pid, struct modules *modules,
			     const struct injection_options *options, error_list *failures)
{
	struct paused_thread thread = { pid, pid };

	*injection = (struct injection){ 0 };
	TRY(load_thread(&thread));
	CLEANUP(injector_deinit) struct injector injector;
	struct error *error = injector_init(&injector, injection, pid, modules, options)
				      ?: inject(&injector, &thread);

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
