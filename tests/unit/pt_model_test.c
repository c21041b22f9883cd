// Random programs run on a simulated machine, and the decoder must find the calls that they made.
// PT_MODEL_SEEDS sets how many each test runs.
#include "base/memory.h"
#include "base/numbers.h"
#include "simulator/machine.h"
#include "unit.h"

enum {
	INSTRUCTIONS = 15000,
	RUNS_MAX = 3,
	MANY_STREAMS = 256, // which get the smallest segments
};

struct experiment {
	uint64_t seed, random;
	struct program_features features;
	struct machine_setup setup;
	unsigned runs;
	struct program program;
	struct machine machine;
	size_t ends[RUNS_MAX][CPUS]; // of each run's bytes
};

static unsigned either(struct experiment *experiment, unsigned a, unsigned b)
{
	return random_below(&experiment->random, 2) ? a : b;
}

static void choose_modes(struct experiment *experiment, enum kernel_mode kernel)
{
	experiment->runs = 1;
	experiment->features.has_thunks = either(experiment, false, true);
	experiment->features.has_jumps = either(experiment, false, true);
	experiment->features.is_stripped = either(experiment, false, true);
	experiment->setup = (struct machine_setup){ .kernel = kernel, .switches = true };
	experiment->setup.encoder.compresses_returns = random_below(&experiment->random, 4);
	experiment->setup.encoder.defers_tips = either(experiment, false, true);
	experiment->setup.encoder.has_long_tnt = either(experiment, false, true);
	experiment->setup.psb_every = either(experiment, 30, 1000);
	experiment->setup.noise_every = either(experiment, 0, 10);
	experiment->setup.interrupt_every = either(experiment, 20, 500);
	experiment->setup.signal_every = either(experiment, 0, 8);
}

static void simulate(struct experiment *experiment)
{
	program_init(&experiment->program, experiment->features, experiment->seed);
	experiment->program.map.images[1].is_missing = experiment->setup.kernel == KERNEL_UNKNOWN;
	machine_init(&experiment->machine, &experiment->program, experiment->setup,
		     experiment->seed);
	for (unsigned run = 0; run < experiment->runs; run++) {
		machine_run(&experiment->machine, INSTRUCTIONS / experiment->runs);
		for (size_t cpu = 0; cpu < CPUS; cpu++)
			experiment->ends[run][cpu] =
				experiment->machine.cpus[cpu].encoder.bytes.size;
	}
	machine_finish(&experiment->machine);
}

static void add_pieces(struct experiment *experiment, struct bench *bench, unsigned run, size_t cpu)
{
	const uint8_t *bytes = experiment->machine.cpus[cpu].encoder.bytes.bytes;
	size_t end = experiment->ends[run][cpu];

	for (size_t at = run ? experiment->ends[run - 1][cpu] : 0, size; at < end; at += size) {
		size = smaller(random_below(&experiment->random, 3000), end - at);
		bench_add(bench, cpu, bytes + at, size, NULL);
	}
}

static struct trace *decode(struct experiment *experiment, unsigned workers)
{
	struct bench bench;

	bench_init(&bench, &experiment->program.map, &experiment->machine.turns,
		   (struct pt_setup){ .has_tsc = true }, workers);
	for (unsigned run = 0; run < experiment->runs; run++) {
		for (size_t cpu = 0; cpu < CPUS; cpu++)
			add_pieces(experiment, &bench, run, cpu);
		bench_add(&bench, MANY_STREAMS, NULL, 0, NULL);
		bench_run(&bench);
	}

	struct trace *trace = bench_finish(&bench);

	if (bench.summary.instructions != experiment->machine.instructions)
		fail_msg("seed %lu: %lu instructions, not %lu", experiment->seed,
			 bench.summary.instructions, experiment->machine.instructions);
	return trace;
}

// One thread's decoded events, beside its true ones.
struct comparison {
	const struct experiment *experiment;
	const struct trace *trace;
	const struct machine_thread *thread;
	size_t next;
	unsigned gaps;
	VECTOR(const char *) stack;
};

static void differ(const struct comparison *comparison, const char *what, const char *found)
{
	const struct machine_thread *thread = comparison->thread;

	fail_msg("seed %lu, thread %zu, event %zu: %s: found %s, and the truth has %s",
		 comparison->experiment->seed,
		 (size_t)(thread - comparison->experiment->machine.threads), comparison->next, what,
		 found,
		 comparison->next < thread->events.count
			 ? thread->events.items[comparison->next].function
			 : "nothing");
}

static void compare_exactly(struct comparison *comparison, const struct event *event,
			    const char *name)
{
	const struct true_event *truth = comparison->thread->events.items + comparison->next;

	if (comparison->next == comparison->thread->events.count ||
	    strcmp(truth->function, name) != 0 || truth->is_exit != (event->type == EVENT_EXIT))
		differ(comparison, event->type == EVENT_EXIT ? "an exit" : "an entry", name);
	// A thread that is first met in a kernel without code may have been anywhere.
	if (!comparison->next && comparison->experiment->setup.kernel == KERNEL_UNKNOWN)
		assert_int_equal(event->type, EVENT_ENTER);
	else if (truth->is_exit ? truth->how != event->how : event->resumed)
		differ(comparison, truth->is_exit ? exit_how_name(event->how) : "resumed", name);
	comparison->next++;
}

static void skip_to_call(struct comparison *comparison)
{
	const struct true_event *events = comparison->thread->events.items;

	while (comparison->next < comparison->thread->events.count &&
	       (events[comparison->next].is_exit || events[comparison->next].is_lost))
		comparison->next++;
}

// Whether the outermost `depth` calls that are shown are `call` and its callers. One that has
// jumped to a stub need not be among them.
static bool are_callers(const struct comparison *comparison, long call, size_t depth)
{
	if (!depth || call == NO_CALL)
		return !depth;

	const struct true_event *entry = &comparison->thread->events.items[call];

	return (strcmp(entry->function, comparison->stack.items[depth - 1]) == 0 &&
		are_callers(comparison, entry->caller, depth - 1)) ||
	       (entry->left_at && entry->left_at <= comparison->next &&
		depth < comparison->stack.count && are_callers(comparison, entry->caller, depth));
}

// Every call that was not lost is there, and the callers that it is shown with are true.
static void compare_callers(struct comparison *comparison, const struct event *event,
			    const char *name)
{
	if (event->type == EVENT_EXIT) {
		comparison->stack.count--;
		return;
	}
	VECTOR_PUSH(&comparison->stack, name);
	if (event->resumed)
		return;
	skip_to_call(comparison);

	long call = comparison->next < comparison->thread->events.count ? (long)comparison->next
									: NO_CALL;

	if (!are_callers(comparison, call, comparison->stack.count))
		differ(comparison, "a false call or caller", name);
	comparison->next++;
}

static void compare_thread(const struct experiment *experiment, struct trace *trace,
			   uint32_t number)
{
	bool is_exact = !experiment->setup.loses_calls;
	struct comparison comparison = {
		experiment, trace,
		&experiment->machine.threads[trace->threads.items[number].tid - FIRST_TID]
	};
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(trace, number, WHOLE_TRACE, NULL);
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (event->type == EVENT_GAP)
				comparison.gaps++;
			else
				(is_exact ? compare_exactly : compare_callers)(
					&comparison, event,
					trace->functions.items[event->function].name);
		}
	}
	if (!is_exact)
		skip_to_call(&comparison);
	if (comparison.next < comparison.thread->events.count)
		differ(&comparison, "the end", "nothing");
	if (experiment->setup.kernel != KERNEL_UNKNOWN)
		assert_int_equal(comparison.gaps, comparison.thread->overflows);
	VECTOR_DEINIT(&comparison.stack);
}

static void check(struct experiment *experiment)
{
	simulate(experiment);

	AUTO_DESTROY(trace) struct trace *alone = decode(experiment, 1);
	AUTO_DESTROY(trace) struct trace *together = decode(experiment, 3);
	AUTO_FREE char *one = describe_stream(alone, all_threads_stream(alone, WHOLE_TRACE));
	AUTO_FREE char *other =
		describe_stream(together, all_threads_stream(together, WHOLE_TRACE));
	size_t threads = 0;

	for (size_t i = 0; i < THREADS; i++)
		threads += experiment->machine.threads[i].events.count > 0;
	assert_in_range(alone->threads.count, threads, THREADS);
	for (uint32_t number = 0; number < alone->threads.count; number++)
		compare_thread(experiment, alone, number);
	assert_true(strcmp(one, other) == 0);
	machine_deinit(&experiment->machine);
	program_deinit(&experiment->program);
}

static void check_seeds(enum kernel_mode kernel, void (*adjust)(struct experiment *))
{
	uint64_t seeds = strtoul(getenv("PT_MODEL_SEEDS") ?: "20", NULL, 10);

	for (uint64_t seed = 0; seed < seeds; seed++) {
		struct experiment experiment = { seed, seed };

		choose_modes(&experiment, kernel);
		if (adjust)
			adjust(&experiment);
		check(&experiment);
	}
}

static void user_mode(void **state)
{
	check_seeds(KERNEL_UNTRACED, NULL);
}

static void user_mode_and_the_kernel(void **state)
{
	check_seeds(KERNEL_TRACED, NULL);
}

// Each of these hides from a decoder that cannot follow the kernel what the next return means.
static void keep_returns_plain(struct experiment *experiment)
{
	experiment->features.has_thunks = experiment->setup.encoder.defers_tips = false;
	experiment->setup.switches = !experiment->setup.encoder.compresses_returns;
	if (experiment->setup.encoder.compresses_returns)
		experiment->setup.signal_every = 0;
}

static void a_kernel_whose_code_is_missing(void **state)
{
	check_seeds(KERNEL_UNKNOWN, keep_returns_plain);
}

// Where longjmp lands among calls that are not known is a guess, as is whose a nameless part is.
static void leave_no_guess(struct experiment *experiment)
{
	experiment->features.has_jumps = experiment->features.is_stripped = false;
	experiment->setup.loses_calls = true;
}

static void overflow(struct experiment *experiment)
{
	leave_no_guess(experiment);
	experiment->setup.overflow_every = either(experiment, 10, 100);
}

static void overflows(void **state)
{
	check_seeds(KERNEL_UNTRACED, overflow);
	check_seeds(KERNEL_TRACED, overflow);
}

static void run_again(struct experiment *experiment)
{
	leave_no_guess(experiment);
	experiment->runs = RUNS_MAX;
}

static void several_runs(void **state)
{
	check_seeds(KERNEL_UNTRACED, run_again);
	check_seeds(KERNEL_TRACED, run_again);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(user_mode),
		cmocka_unit_test(user_mode_and_the_kernel),
		cmocka_unit_test(a_kernel_whose_code_is_missing),
		cmocka_unit_test(overflows),
		cmocka_unit_test(several_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
