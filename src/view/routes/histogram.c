// The range is known only at the end, so calls are counted in a distribution's narrow buckets, and
// those are then joined.
#include <math.h>

#include "analysis/distribution.h"
#include "analysis/why/call_walk.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "view/routes/place.h"
#include "view/routes/routes.h"

enum {
	BUCKETS_MAX = 48,
};

struct bucket {
	uint64_t calls;
	struct whole_call slowest;
};

struct histogram {
	struct call_visitor visitor;
	uint32_t function;
	VECTOR(struct bucket) narrow;
	struct distribution complete;
	uint64_t calls, untimed, min_ns, max_ns;
};

static void count_call(struct call_visitor *visitor, const struct whole_call *call)
{
	struct histogram *histogram = (struct histogram *)visitor;
	size_t index = distribution_bucket(call->duration_ns);

	if (call->untimed) {
		histogram->untimed++;
		return;
	}
	VECTOR_RESERVE(&histogram->narrow, index + 1);

	struct bucket *bucket = &histogram->narrow.items[index];

	if (!bucket->calls++ || call->duration_ns > bucket->slowest.duration_ns)
		bucket->slowest = *call;
	histogram->calls++;
	histogram->min_ns = smaller(histogram->min_ns, call->duration_ns);
	histogram->max_ns = larger(histogram->max_ns, call->duration_ns);
	if (call_is_complete(call))
		distribution_add(&histogram->complete, call->duration_ns);
}

// Follows an outermost call, to count the calls of its own function that begin inside it.
struct nest {
	struct histogram *histogram;
	VECTOR(struct whole_call) open;
	uint32_t kernel_depth;
};

static void *follow_nest(struct call_visitor *visitor, const struct whole_call *call,
			 const struct event *entry, enum sched_state state)
{
	struct nest *nest = NEW(struct nest);

	nest->histogram = (struct histogram *)visitor;
	nest->kernel_depth = call->in_kernel ? call->level + 1 : 0;
	return nest;
}

static void enter_nested(struct nest *nest, const struct event *entry)
{
	VECTOR_PUSH(&nest->open, (struct whole_call){ .number = !entry->resumed,
						      .start_ns = entry->time_ns,
						      .thread = entry->thread,
						      .level = entry->in_kernel ? nest->kernel_depth
										: entry->depth,
						      .in_kernel = entry->in_kernel });
}

static void leave_nested(struct nest *nest, const struct event *exit)
{
	struct whole_call *call = &nest->open.items[--nest->open.count];

	call->end_ns = exit->time_ns;
	call->duration_ns = exit->duration_ns;
	call->unfinished = exit->how == EXIT_UNFINISHED || exit->how == EXIT_SWITCHED;
	call->untimed = exit->how == EXIT_UNTIMED;
	if (call->number)
		count_call(&nest->histogram->visitor, call);
}

static void take_nested(void *follower, const struct event *event)
{
	struct nest *nest = follower;

	if (event->type == EVENT_ENTER) {
		if (event->function == nest->histogram->function)
			enter_nested(nest, event);
		nest->kernel_depth += event->in_kernel;
	} else if (event->type == EVENT_EXIT) {
		if (event->function == nest->histogram->function && nest->open.count)
			leave_nested(nest, event);
		nest->kernel_depth -= event->in_kernel;
	}
}

static void unfollow_nest(void *follower)
{
	struct nest *nest = follower;

	VECTOR_DEINIT(&nest->open);
	free(nest);
}

// The least duration that `distribution_bucket` puts there.
static uint64_t narrow_start_ns(size_t index)
{
	size_t octave = index >> DISTRIBUTION_OCTAVE_BITS, shift = octave ? octave - 1 : 0;

	return (uint64_t)(index - (shift << DISTRIBUTION_OCTAVE_BITS)) << shift;
}

static void put_bucket(struct json *json, const struct histogram *histogram, size_t first,
		       size_t end)
{
	const struct whole_call *slowest = NULL;
	uint64_t calls = 0;

	for (size_t i = first; i < end; i++) {
		calls += histogram->narrow.items[i].calls;
		if (histogram->narrow.items[i].calls)
			slowest = &histogram->narrow.items[i].slowest;
	}
	json_open(json, NULL, '{');
	json_number(json, "from_ns", narrow_start_ns(first));
	json_number(json, "to_ns", narrow_start_ns(end));
	json_number(json, "calls", calls);
	if (slowest) {
		json_open(json, "slowest", '{');
		put_place(json, &(struct place){ slowest->thread,
						 slowest->in_kernel ? TRACK_KERNEL : TRACK_CALLS,
						 slowest->level, slowest->start_ns, slowest->end_ns,
						 slowest->duration_ns });
		json_close(json, '}');
	} else {
		json_null(json, "slowest");
	}
	json_close(json, '}');
}

static void put_buckets(struct json *json, const struct histogram *histogram)
{
	size_t first = distribution_bucket(histogram->min_ns);
	size_t last_end = distribution_bucket(histogram->max_ns) + 1;
	double least = (double)larger(histogram->min_ns, 1);
	double ratio = (double)larger(histogram->max_ns, 1) / least;

	for (unsigned i = 1; i <= BUCKETS_MAX; i++) {
		double edge_ns = least * pow(ratio, (double)i / BUCKETS_MAX);
		size_t end = i < BUCKETS_MAX
				     ? smaller(distribution_bucket((uint64_t)edge_ns), last_end)
				     : last_end;

		if (end <= first)
			continue;
		put_bucket(json, histogram, first, end);
		first = end;
	}
}

static void put_histogram(struct json *json, struct histogram *histogram, const struct trace *trace)
{
	struct distribution *complete = &histogram->complete;

	json_open(json, NULL, '{');
	json_function(json, "function", histogram->function);
	json_number(json, "calls", histogram->calls);
	put_percentile(json, "p50_ns", complete, 50);
	put_percentile(json, "p99_ns", complete, 99);
	json_number_if(json, "max_ns", histogram->calls, histogram->max_ns);
	json_number(json, "incomplete", histogram->calls - complete->count);
	json_number(json, "entry_only", histogram->untimed);
	json_number(json, "nested", histogram->visitor.nested_calls);
	json_open(json, "buckets", '[');
	if (histogram->calls)
		put_buckets(json, histogram);
	json_close(json, ']');
	json_list_functions(json, trace);
	json_close(json, '}');
}

struct error *read_histogram(struct question *question, struct json *json)
{
	struct histogram histogram = {
		.visitor.end = count_call,
		.function = (uint32_t)question->query->numbers[PARAMETER_FUNCTION],
		.min_ns = UINT64_MAX,
	};
	AUTO_FREE bool *chosen = question_function_set(question);

	if (question->query->numbers[PARAMETER_NESTED]) {
		histogram.visitor.follow = follow_nest;
		histogram.visitor.take = take_nested;
		histogram.visitor.unfollow = unfollow_nest;
	}
	walk_calls(question->trace, &question->selection, chosen, &histogram.visitor, NULL);
	put_histogram(json, &histogram, question->trace);
	VECTOR_DEINIT(&histogram.narrow);
	distribution_deinit(&histogram.complete);
	return NULL;
}
