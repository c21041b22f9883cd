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

const char *memory_route_name(enum memory_route route)
{
	static const char *const names[] = {
		[ROUTE_SPE] = "spe", [ROUTE_OPENEULER] = "openeuler", [ROUTE_PEBS] = "pebs",
		[ROUTE_IBS] = "ibs", [ROUTE_TIMER] = "timer",         [ROUTE_PERF] = "perf",
	};

	return names[route];
}

const char *object_kind_name(enum object_kind kind)
{
	static const char *const names[] = {
		[OBJECT_GLOBAL] = "global",
		[OBJECT_HEAP] = "heap",
		[OBJECT_STACK] = "stack",
		[OBJECT_MAPPING] = "mapping",
	};

	return names[kind];
}

const char *memory_op_name(enum memory_op op)
{
	static const char *const names[] = {
		[MEMORY_OP_UNKNOWN] = NULL,    [MEMORY_OP_LOAD] = "load",
		[MEMORY_OP_STORE] = "store",   [MEMORY_OP_UPDATE] = "update",
		[MEMORY_OP_BRANCH] = "branch",
	};

	return names[op];
}

const char *memory_level_name(enum memory_level level)
{
	static const char *const names[] = {
		[LEVEL_UNKNOWN] = NULL,
		[LEVEL_L1] = "L1",
		[LEVEL_FILL_BUFFER] = "fill-buffer",
		[LEVEL_L2] = "L2",
		[LEVEL_L3] = "L3",
		[LEVEL_PEER] = "peer",
		[LEVEL_DRAM] = "dram",
		[LEVEL_REMOTE] = "remote",
	};

	return names[level];
}
