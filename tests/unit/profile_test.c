#include "unit.h"

#include "analysis/profile.h"
#include "call_model.h"

#define ANY_CALLER (NO_FUNCTION - 1)

static void profile_model(struct profile *profile, const struct call_model *model)
{
	AUTO_DESTROY(event_stream) struct event_stream *stream = model_stream_create(model);

	profile_functions(profile, stream, MODEL_FUNCTIONS);
}

static void recursion_counts_once_and_stalls_not_at_all(void **state)
{
	CLEANUP(model_deinit) struct call_model model = { 0 };
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	model_enter(&model, 0, 0, 0);
	model_enter(&model, 10, 1, 0);
	model_enter(&model, 20, 0, 0);
	model_stall(&model, 1, 5000);
	model_exit(&model, 2, EXIT_RETURN);
	model_exit(&model, 40, EXIT_RETURN);
	model_exit(&model, 100, EXIT_RETURN);
	profile_model(&profile, &model);

	const struct tally *tallies = profile.tallies.items;

	assert_int_equal(profile.tallies.count, 2);
	assert_int_equal(tally_calls(&tallies[0]), 2);
	assert_int_equal(tallies[0].total_ns, 173);
	assert_int_equal(tallies[0].self_ns, 113);
	assert_int_equal(tallies[0].durations.min, 3);
	assert_int_equal(tallies[1].total_ns, 63);
	assert_int_equal(tallies[1].self_ns, 60);
}

static void a_resumed_call_is_one_call(void **state)
{
	CLEANUP(model_deinit) struct call_model model = { 0 };
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	model_enter(&model, 0, 0, 0);
	model_exit(&model, 30, EXIT_SWITCHED);
	model_enter(&model, 1000, 0, 30);
	model_exit(&model, 12, EXIT_RETURN);
	profile_model(&profile, &model);

	const struct tally *tally = profile.tallies.items;

	assert_int_equal(tally_calls(tally), 1);
	assert_int_equal(tally->total_ns, 42);
	assert_int_equal(tally->durations.count, 1);
	assert_int_equal(tally->durations.min, 42);
	assert_int_equal(tally_unfinished(tally), 0);
}

static void calls_without_an_end_are_told_apart(void **state)
{
	static const enum exit_how ways[] = { EXIT_UNTIMED, EXIT_SWITCHED, EXIT_UNFINISHED };
	CLEANUP(model_deinit) struct call_model model = { 0 };
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	for (uint32_t i = 0; i < 3; i++) {
		model_enter(&model, 1, i, 0);
		model_exit(&model, i, ways[i]);
	}
	profile_model(&profile, &model);
	for (uint32_t i = 0; i < 3; i++) {
		const struct tally *tally = &profile.tallies.items[i];

		assert_int_equal(tally_calls(tally), 1);
		assert_int_equal(tally_is_timed(tally), ways[i] != EXIT_UNTIMED);
		assert_int_equal(tally_unfinished(tally), ways[i] != EXIT_UNTIMED);
		assert_int_equal(tally->durations.count, ways[i] == EXIT_UNFINISHED);
	}
}

static uint32_t kept_function(const struct call_model *model, size_t call)
{
	if (call == NO_CALL || !model->calls.items[call].kept)
		return NO_FUNCTION;
	return model->events.items[model->calls.items[call].enter].function;
}

static bool is_edge(const struct call_model *model, size_t call, uint32_t caller, uint32_t callee)
{
	return kept_function(model, call) == callee &&
	       (caller == ANY_CALLER ||
		kept_function(model, model->calls.items[call].parent) == caller);
}

// Checks `tally` against the unfiltered times of the kept calls, and returns how many they are.
static size_t check_tally(const struct call_model *model, const struct tally *tally,
			  uint32_t caller)
{
	uint64_t calls = 0, total_ns = 0, self_ns = 0, max_ns = 0;
	size_t frames = 0;

	for (size_t i = 0; i < model->calls.count; i++) {
		const struct model_call *call = &model->calls.items[i];
		const struct event *exit = &model->events.items[call->exit];
		size_t outer = call->parent;

		if (!is_edge(model, i, caller, tally->function))
			continue;
		while (outer != NO_CALL && !is_edge(model, outer, caller, tally->function))
			outer = model->calls.items[outer].parent;
		frames++;
		calls += !model->events.items[call->enter].resumed;
		total_ns += outer == NO_CALL ? exit->duration_ns : 0;
		self_ns += exit->duration_ns - call->callees_ns;
		if (exit->how != EXIT_SWITCHED && exit->earlier_ns + exit->duration_ns > max_ns)
			max_ns = exit->earlier_ns + exit->duration_ns;
	}
	assert_int_equal(tally_calls(tally), calls);
	assert_int_equal(tally->total_ns, total_ns);
	assert_int_equal(tally->self_ns, self_ns);
	assert_int_equal(tally->durations.max, max_ns);
	return frames;
}

static void check_against_model(uint64_t seed, bool by_edge)
{
	CLEANUP(model_deinit) struct call_model model = { 0 };
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	size_t kept = 0, checked = 0;

	model_randomise(&model, seed);

	AUTO_DESTROY(event_stream)
	struct event_stream *stream = model_filtered_stream_create(&model, true);

	if (by_edge)
		profile_edges(&profile, stream, NULL, NULL);
	else
		profile_functions(&profile, stream, MODEL_FUNCTIONS);
	VECTOR_FOR_EACH(tally, &profile.tallies)
		checked += check_tally(&model, tally, by_edge ? tally->caller : ANY_CALLER);
	VECTOR_FOR_EACH(call, &model.calls)
		kept += call->kept;
	assert_int_equal(checked, kept);
}

static void filters_never_change_the_times_of_a_call(void **state)
{
	for (uint64_t seed = 0; seed < 400; seed++)
		check_against_model(seed, seed % 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once_and_stalls_not_at_all),
		cmocka_unit_test(a_resumed_call_is_one_call),
		cmocka_unit_test(calls_without_an_end_are_told_apart),
		cmocka_unit_test(filters_never_change_the_times_of_a_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
