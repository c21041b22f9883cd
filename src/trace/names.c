#include "trace/catalog.h"
#include "trace/event.h"

const char *exit_how_name(enum exit_how how)
{
	static const char *const names[] = {
		[EXIT_RETURN] = "return",   [EXIT_TAIL] = "tail",
		[EXIT_UNWOUND] = "unwound", [EXIT_SWITCHED] = "switched",
		[EXIT_UNTIMED] = "untimed", [EXIT_UNFINISHED] = "unfinished",
	};

	return names[how];
}

const char *process_what_name(enum process_what what)
{
	static const char *const names[] = {
		[PROCESS_FORK] = "fork",
		[PROCESS_EXEC] = "exec",
		[PROCESS_SIGNAL] = "signal",
		[PROCESS_EXIT] = "exit",
	};

	return names[what];
}

const char *sched_state_name(enum sched_state state)
{
	static const char *const names[] = {
		[SCHED_RUNNING] = "running",
		[SCHED_RUNNABLE] = "runnable",
		[SCHED_BLOCKED] = "blocked",
	};

	return names[state];
}

const char *waker_kind_name(enum waker_kind kind)
{
	static const char *const names[] = {
		[WAKER_NONE] = "none",
		[WAKER_THREAD] = "thread",
		[WAKER_TIMER] = "timer",
		[WAKER_INTERRUPT] = "interrupt",
	};

	return names[kind];
}

const char *tracing_name(enum tracing tracing)
{
	static const char *const names[] = {
		[TRACING_FULL] = "full",
		[TRACING_ENTRY_ONLY] = "entry-only",
		[TRACING_SKIPPED] = "skipped",
	};

	return names[tracing];
}
