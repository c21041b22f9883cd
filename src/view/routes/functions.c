#include "analysis/counters.h"
#include "analysis/partial.h"
#include "analysis/profile.h"
#include "analysis/sample_profile.h"
#include "analysis/syscall_profile.h"
#include "base/numbers.h"
#include "view/routes/routes.h"

enum {
	ROWS_MAX = 10000,
};

// Counts the system calls that pass on their way to the functions' profile.
struct syscall_tap {
	struct event_stream stream;
	struct event_stream *source;
	struct syscall_profile profile;
};

static size_t tap_events(struct event_stream *stream, const struct event **events)
{
	struct syscall_tap *tap = (struct syscall_tap *)stream;
	size_t count = tap->source->next(tap->source, events);

	syscall_profile_add(&tap->profile, *events, count);
	return count;
}

static void put_row(struct json *json, struct tally *tally, const struct question *question)
{
	struct distribution *durations = &tally->durations;

	json_open(json, NULL, '{');
	json_function(json, "function", tally->function);
	json_number(json, "calls", tally_calls(tally));
	json_number_if(json, "total_ns", tally_is_timed(tally), tally->total_ns);
	json_number_if(json, "self_ns", tally_is_timed(tally), tally->self_ns);
	json_number_if(json, "min_ns", durations->count, durations->min);
	put_percentile(json, "p50_ns", durations, 50);
	put_percentile(json, "p99_ns", durations, 99);
	json_number_if(json, "max_ns", durations->count, durations->max);
	json_number(json, "unfinished", tally_unfinished(tally));
	json_flag(json, "partial",
		  function_is_partial(&question->trace->functions.items[tally->function],
				      question->selection.window));
	json_close(json, '}');
}

static void put_syscalls(struct json *json, const struct syscall_profile *profile)
{
	json_open(json, "syscalls", '[');
	VECTOR_FOR_EACH(tally, &profile->tallies) {
		json_open(json, NULL, '{');
		json_string(json, "name", tally->name.text);
		json_number(json, "calls", tally->calls);
		json_number(json, "errors", tally->errors);
		json_number(json, "total_ns", tally->total_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static int compare_totals(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return compare_numbers(b->total_ns, a->total_ns)
		       ?: compare_numbers(a->function, b->function);
}

static int compare_syscall_totals(const void *left, const void *right)
{
	const struct syscall_tally *a = left, *b = right;

	return compare_numbers(b->total_ns, a->total_ns) ?: strcmp(a->name.text, b->name.text);
}

static int compare_sample_totals(const void *left, const void *right)
{
	const struct sample_row *a = left, *b = right;

	return compare_numbers(b->total.samples, a->total.samples)
		       ?: compare_numbers(a->function, b->function);
}

static void put_samples(struct json *json, const struct question *question, uint32_t counter)
{
	struct selection selection = question->selection;
	CLEANUP(sample_profile_deinit) struct sample_profile profile = { 0 };

	selection.counter_from_one = counter + 1;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(question->trace, &selection, ORDER_BY_THREAD, NULL);

	profile_samples(&profile, stream);
	VECTOR_SORT(&profile.rows, compare_sample_totals);

	size_t shown = smaller(profile.rows.count, ROWS_MAX);

	json_open(json, "samples", '{');
	json_string(json, "counter", question->trace->counters.items[counter].name);
	json_number(json, "total", profile.all.samples);
	json_open(json, "rows", '[');
	for (size_t i = 0; i < shown; i++) {
		json_open(json, NULL, '{');
		json_function(json, "function", profile.rows.items[i].function);
		json_number(json, "samples", profile.rows.items[i].total.samples);
		json_number(json, "self_samples", profile.rows.items[i].self.samples);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_number(json, "omitted", profile.rows.count - shown);
	json_close(json, '}');
}

struct error *read_functions(struct question *question, struct json *json)
{
	struct trace *trace = question->trace;
	uint32_t counter = 0;

	if (trace_has_only_samples(trace))
		TRY(counter_choose(trace, NULL, &counter));

	CLEANUP(profile_deinit) struct profile profile = { 0 };
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, &question->selection, ORDER_BY_THREAD, NULL);
	struct syscall_tap tap = { { tap_events }, stream };

	profile_functions(&profile, trace->totals.syscalls ? &tap.stream : stream,
			  trace->functions.count);
	VECTOR_SORT(&profile.tallies, compare_totals);
	VECTOR_SORT(&tap.profile.tallies, compare_syscall_totals);

	size_t shown = smaller(profile.tallies.count, ROWS_MAX);

	json_open(json, NULL, '{');
	json_open(json, "rows", '[');
	for (size_t i = 0; i < shown; i++)
		put_row(json, &profile.tallies.items[i], question);
	json_close(json, ']');
	put_syscalls(json, &tap.profile);
	json_number(json, "omitted", profile.tallies.count - shown);
	if (trace_has_only_samples(trace))
		put_samples(json, question, counter);
	else
		json_null(json, "samples");
	json_list_functions(json, trace);
	json_close(json, '}');
	syscall_profile_deinit(&tap.profile);
	return NULL;
}
