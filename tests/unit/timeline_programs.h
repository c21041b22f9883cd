// Made-up programs, as traces for the timeline to draw.
#pragma once

#include "base/memory.h"
#include "trace/write/kernel_calls.h"
#include "trace/write/kernel_writer.h"
#include "trace_builder.h"
#include "unit.h"

enum {
	FUNCTIONS = 40,
	THREADS = 2, // the second has only kernel calls, whose times nothing then moves
	SYSCALLS = 6,
};

// The shape of a made-up program.
struct habits {
	size_t steps;
	uint32_t deepest;
	unsigned rare_one_in, pause_one_in, flush_one_in;
};

static void write_other_event(struct trace_builder *builder, uint64_t *random)
{
	static const char *const words[] = { "running",          "blocked",  "woken:timer",
					     "mark:\"m\"",       "custom:c", "running",
					     "mem:load,cycles=9" };
	struct built_thread *thread = builder->thread;
	struct syscall call = { .number = (uint32_t)random_below(random, SYSCALLS),
				.result = random_below(random, 4) ? 0 : -1 };
	uint64_t duration_ns = random_below(random, UINT64_C(1) << random_below(random, 14));

	if (random_below(random, 2)) {
		trace_builder_run(builder, words[random_below(random, ARRAY_LENGTH(words))]);
		return;
	}
	trace_writer_add_syscall(builder->writer, thread->number, thread->time_ns, duration_ns,
				 &call);
	thread->time_ns += duration_ns;
}

static void write_rare_event(struct trace_builder *builder, uint64_t *random)
{
	struct built_thread *thread = builder->thread;
	uint64_t choice = random_below(random, 40);

	if (choice == 0) {
		trace_builder_run(builder, "+1 gap:3 +1");
	} else if (choice < 15) {
		built_thread_stall(thread, random_below(random, 1 << random_below(random, 16)));
	} else if (choice < 30 || thread->stack.count == 0) {
		built_thread_resume(thread, (uint32_t)random_below(random, FUNCTIONS), choice % 3);
		thread->time_ns++; // the builder tells calls in progress from others by their time
	} else {
		built_thread_exit(thread, choice % (EXIT_UNFINISHED + 1));
	}
}

// The depth drifts towards a goal, which changes now and then.
static void write_program(struct trace_builder *builder, uint64_t *random, struct habits habits)
{
	struct built_thread *thread = builder->thread;
	uint64_t goal = 0;

	for (size_t step = 0; step < habits.steps; step++) {
		size_t depth = thread->stack.count;

		thread->time_ns += random_below(random, random_below(random, 50) ? 8 : 600);
		if (random_below(random, habits.pause_one_in) == 0)
			thread->time_ns +=
				random_below(random, UINT64_C(1) << random_below(random, 34));
		if (depth == goal && random_below(random, 100) == 0)
			goal = random_below(random, habits.deepest);
		if (random_below(random, habits.flush_one_in) == 0)
			trace_builder_run(builder, "|");
		if (random_below(random, 12) == 0)
			write_other_event(builder, random);
		else if (random_below(random, habits.rare_one_in) == 0)
			write_rare_event(builder, random);
		else if (depth == 0 || random_below(random, 10) < (depth < goal ? 7 : 3))
			built_thread_enter(thread, (uint32_t)random_below(random, FUNCTIONS));
		else
			built_thread_exit(thread, EXIT_RETURN);
	}
}

static void write_kernel_calls(struct trace_builder *builder, uint64_t *random, size_t steps)
{
	uint32_t thread = trace_builder_switch(builder, FIRST_TID, FIRST_TID + 1)->number;
	const struct buffer none = { 0 };
	uint64_t time_ns = 0;

	for (size_t step = 0, depth = 0; step < steps || depth > 0; step++) {
		bool enters = depth == 0 || (step < steps && random_below(random, 9) > depth);

		time_ns += random_below(random, 1 << random_below(random, 12));
		if (enters)
			trace_writer_enter_kernel(builder->writer, thread, time_ns,
						  (uint32_t)random_below(random, FUNCTIONS),
						  (struct kernel_place){ 1, 2 }, &none);
		else
			trace_writer_exit_kernel(builder->writer, thread, time_ns, EXIT_RETURN,
						 &none);
		depth += enters ? 1 : -1;
	}
}

static struct buffer make_trace(uint64_t *random, struct habits habits)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	for (int i = 0; i < FUNCTIONS; i++) {
		AUTO_FREE char *name = xasprintf("f%d", i);

		trace_builder_function(&builder, name);
	}
	trace_builder_run(&builder, "@1000 running");
	write_program(&builder, random, habits);
	write_kernel_calls(&builder, random, habits.steps / 4);
	return trace_builder_bytes(&builder);
}
