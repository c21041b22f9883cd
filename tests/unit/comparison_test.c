// Runs of a made-up program on a made-up machine, which has slow spells and preempts.
#include "analysis/diff/comparison.h"

#include <math.h>

#include "base/memory.h"
#include "trace_builder.h"
#include "unit.h"

enum {
	SEEDS = 8,
	STEPS = 1200,
};

// `main` calls `step`, which calls f0, f1 and so on. The changes are all to f0.
struct run {
	unsigned functions;
	double speed;      // of all code: 1.3 is slower
	double slowdown;   // of each call
	double tail;       // of every fortieth
	unsigned again_in; // it is called twice in one step of so many
};

struct machine {
	uint64_t random;
	uint64_t spell_end_ns;
	bool is_slow;
	struct trace_builder builder;
};

static double uniform(struct machine *machine)
{
	return (double)random_below(&machine->random, 1000) / 1000;
}

static void work(struct machine *machine, double ns, double sensitivity)
{
	uint64_t *now_ns = &machine->builder.thread->time_ns;

	if (*now_ns >= machine->spell_end_ns) {
		machine->is_slow = uniform(machine) < 0.3;
		machine->spell_end_ns = *now_ns + random_below(&machine->random, 4000000);
	}
	ns *= (machine->is_slow ? 1 + 0.5 * sensitivity : 1) * (0.9 + 0.2 * uniform(machine));
	*now_ns += (uint64_t)ns;
	if (uniform(machine) < 0.002)
		trace_builder_run(&machine->builder, "runnable +3000000 running +1");
}

static void call(struct machine *machine, unsigned number, double ns)
{
	AUTO_FREE char *name = xasprintf("f%u", number);

	built_thread_enter(machine->builder.thread,
			   trace_builder_function(&machine->builder, name));
	work(machine, ns, 1 - (double)(number % 4) / 4);
	built_thread_exit(machine->builder.thread, EXIT_RETURN);
}

static struct trace *record(struct run run, uint64_t seed)
{
	struct machine machine = { seed };
	double speed = run.speed ?: 1;

	trace_builder_init(&machine.builder);
	trace_builder_run(&machine.builder, "running main(");
	for (unsigned step = 1; step <= STEPS; step++) {
		double ns = 20000 * speed * (run.slowdown ?: 1);

		trace_builder_run(&machine.builder, "step( +100");
		call(&machine, 0, step % 40 ? ns : ns * (run.tail ?: 1));
		if (run.again_in && step % run.again_in == 0)
			call(&machine, 0, ns);
		for (unsigned i = 1; i < run.functions; i++)
			call(&machine, i, (2000 + 500 * i) * speed);
		trace_builder_run(&machine.builder, ")");
	}
	trace_builder_run(&machine.builder, ")");

	struct trace *trace = trace_builder_open(&machine.builder);

	trace_builder_deinit(&machine.builder);
	return trace;
}

struct outcome {
	char *changes; // "f0 slower, f1 gone"
	double growth; // of the first
	double common_growth;
	size_t excused;
};

static void outcome_deinit(struct outcome *outcome)
{
	free(outcome->changes);
}

// It destroys the traces.
static struct outcome compare(struct trace *old, struct trace *new, bool is_steady)
{
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	struct selection selection;
	struct buffer text = { 0 };

	selection_init(&selection);
	compare_traces(&comparison, (struct trace *[]){ old, new }, &selection,
		       (struct comparison_options){ .is_steady = is_steady });
	VECTOR_FOR_EACH(change, &comparison.changes) {
		if (!change->is_notable)
			continue;
		buffer_put_text(&text, text.size ? ", " : "");
		buffer_put_text(&text, change->pair->name);
		buffer_put_text(&text, " ");
		buffer_put_text(&text, verdict_name(change->verdict));
	}
	buffer_put_u8(&text, 0);
	trace_destroy(old);
	trace_destroy(new);
	return (struct outcome){ (char *)text.bytes, comparison.changes.items[0].growth,
				 comparison.common_growth, comparison.excused };
}

static void expect(struct run old, struct run new, const char *changes, double growth)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		CLEANUP(outcome_deinit)
		struct outcome outcome = compare(record(old, seed), record(new, seed + 100), false);

		assert_string_equal(outcome.changes, changes);
		assert_true(!*changes || fabs(outcome.growth - growth) < 0.25 * fabs(growth));
	}
}

static void two_runs_are_alike(void **state)
{
	expect((struct run){ 1 }, (struct run){ 1 }, "", 0);
	expect((struct run){ 3 }, (struct run){ 3 }, "", 0);
	expect((struct run){ 20 }, (struct run){ 20 }, "", 0);
}

static void a_fifth_more_is_found_and_blamed_on_no_caller(void **state)
{
	expect((struct run){ 1 }, (struct run){ 1, .slowdown = 1.2 }, "f0 slower", 0.2);
	expect((struct run){ 3 }, (struct run){ 3, .slowdown = 1.2 }, "f0 slower", 0.2);
	expect((struct run){ 20 }, (struct run){ 20, .slowdown = 1.2 }, "f0 slower", 0.2);
	expect((struct run){ 3, .slowdown = 1.25 }, (struct run){ 3 }, "f0 faster", -0.2);
}

static void more_calls_are_found(void **state)
{
	expect((struct run){ 3 }, (struct run){ 3, .again_in = 5 }, "f0 more calls", 0.2);
}

static void a_slower_tail_is_found(void **state)
{
	expect((struct run){ 3 }, (struct run){ 3, .tail = 4 }, "f0 slower tail", 2.7);
}

static void a_slower_machine_is_told_but_not_blamed(void **state)
{
	const struct run usual = { 4 }, slow = { 4, .speed = 1.3 };
	CLEANUP(outcome_deinit)
	struct outcome excused = compare(record(usual, 1), record(slow, 2), false);
	CLEANUP(outcome_deinit)
	struct outcome steady = compare(record(usual, 1), record(slow, 2), true);

	assert_string_equal(excused.changes, "");
	assert_int_equal(excused.excused, 4);
	assert_true(fabs(excused.common_growth - 0.3) < 0.05);
	assert_string_equal(steady.changes, "f0 slower, f3 slower, f2 slower, f1 slower");
}

static void no_machine_excuses_everything(void **state)
{
	expect((struct run){ 2 }, (struct run){ 2, .speed = 3 }, "f0 slower, f1 slower", 2);
	expect((struct run){ 4 }, (struct run){ 4, 1.1, 1.5 }, "f0 slower", 0.65);
}

// A function whose calls take from `ns` to `spread` more.
struct pace {
	double ns, spread;
};

static struct trace *record_paces(const struct pace paces[2], uint64_t seed)
{
	struct machine machine = { seed };

	trace_builder_init(&machine.builder);
	trace_builder_run(&machine.builder, "running");
	for (unsigned step = 0; step < 2 * STEPS; step++) {
		struct pace pace = paces[step % 2];
		AUTO_FREE char *script = xasprintf("f%u( +%.0f )", step % 2,
						   pace.ns * (1 + pace.spread * uniform(&machine)));

		trace_builder_run(&machine.builder, script);
	}

	struct trace *trace = trace_builder_open(&machine.builder);

	trace_builder_deinit(&machine.builder);
	return trace;
}

static void the_machine_is_told_from_a_change(void **state)
{
	const struct pace even = { 18000, 0.0002 }, ragged = { 18000, 0.16 };
	const struct {
		struct pace old[2], new[2];
		const char *changes;
	} cases[] = {
		// The core is shared throughout the new run, which only f1 feels.
		{ { even, even }, { { 18000, 0.01 }, { 24500, 0.05 } }, "" },
		{ { even, even }, { { 21600, 0.01 }, { 24500, 0.05 } }, "f0 slower" },
		// With nothing shaken beside it, a function is itself to blame.
		{ { even, even }, { even, { 24500, 0.05 } }, "f1 slower" },
		// The clock is slower.
		{ { even, even }, { { 21600, 0.0002 }, { 21600, 0.0002 } }, "" },
		// Uneven calls may be waiting for memory, which excuses a little more.
		{ { even, ragged }, { even, { 20600, 0.16 } }, "" },
		{ { even, ragged }, { even, { 21600, 0.16 } }, "f1 slower" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		CLEANUP(outcome_deinit)
		struct outcome outcome = compare(record_paces(cases[i].old, 1),
						 record_paces(cases[i].new, 2), false);

		assert_string_equal(outcome.changes, cases[i].changes);
	}
}

static void expect_of_scripts(const char *old, const char *new, const char *changes)
{
	CLEANUP(outcome_deinit)
	struct outcome outcome = compare(trace_from_script(old), trace_from_script(new), false);

	assert_string_equal(outcome.changes, changes);
}

static void one_call_must_change_by_much(void **state)
{
	const char *old = "running f( +100000000 )";

	expect_of_scripts(old, "running f( +160000000 )", "");
	expect_of_scripts(old, "running f( +300000000 )", "f slower");
	expect_of_scripts(old, "running f( +100000000 runnable +900000000 running +1 )", "");
}

static void a_longer_sleep_counts_if_its_end_is_known(void **state)
{
	const char *old = "f( +9 blocked +500000000 woken:timer running +9 )";

	expect_of_scripts(old, "f( +9 blocked +600000000 woken:timer running +9 )", "f slower");
	expect_of_scripts(old, "f( +9 blocked +500000000 woken:timer +200000000 running +9 )", "");
	expect_of_scripts("f( +9 blocked +9000000 running +9 blocked +9000000 running +9 )",
			  "f( +9 blocked +13000000 running +9 blocked +13000000 running +9 )", "");
}

static void a_wait_for_an_unlucky_thread_is_no_change(void **state)
{
	expect_of_scripts("join( +9 blocked +10000000 woken:101 running +9 ) "
			  "thread:101 work( +10000000 )",
			  "join( +9 blocked +90000000 woken:101 running +9 ) "
			  "thread:101 work( +5 runnable +80000000 running +10000000 )",
			  "");
}

static void inlining_makes_no_caller_slower(void **state)
{
	expect_of_scripts("running f( +1000 g( +100000000 ) )", "running f( +100001000 )",
			  "g gone");
	expect_of_scripts("running f( +1000 )", "running f( +1000 g( +100000000 ) )",
			  "g new, f slower");
}

static void a_trace_with_a_gap_has_no_counts_to_judge(void **state)
{
	expect_of_scripts("f( +900000 ) f( +900000 ) g( +900000 )", "f( +900000 ) gap:4", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_runs_are_alike),
		cmocka_unit_test(a_fifth_more_is_found_and_blamed_on_no_caller),
		cmocka_unit_test(more_calls_are_found),
		cmocka_unit_test(a_slower_tail_is_found),
		cmocka_unit_test(a_slower_machine_is_told_but_not_blamed),
		cmocka_unit_test(no_machine_excuses_everything),
		cmocka_unit_test(the_machine_is_told_from_a_change),
		cmocka_unit_test(one_call_must_change_by_much),
		cmocka_unit_test(a_longer_sleep_counts_if_its_end_is_known),
		cmocka_unit_test(a_wait_for_an_unlucky_thread_is_no_change),
		cmocka_unit_test(inlining_makes_no_caller_slower),
		cmocka_unit_test(a_trace_with_a_gap_has_no_counts_to_judge),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
