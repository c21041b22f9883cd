#include "analysis/why/call_census.h"

enum {
	SAMPLED_CALLS = 4096,
	MOST_TYPICAL_CALLS = 64,
	TYPICAL_WITHIN_PERCENT = 5,
};

struct census_taker {
	struct call_visitor visitor;
	struct call_census *census;
	size_t most_slowest;
	const struct thread_moment *moment;
	uint64_t random;
};

uint64_t latency_band_start(unsigned band)
{
	static const uint64_t steps[] = { 1, 2, 5 };

	if (!band)
		return 0;

	uint64_t start = steps[(band - 1) % 3];

	for (unsigned decade = (band - 1) / 3; decade; decade--)
		start *= 10;
	return start;
}

unsigned latency_band(uint64_t duration_ns)
{
	unsigned band = 0;

	for (; duration_ns >= 10; duration_ns /= 10)
		band += 3;
	band += (duration_ns >= 1) + (duration_ns >= 2) + (duration_ns >= 5);
	return band < LATENCY_BANDS ? band : LATENCY_BANDS - 1;
}

static bool is_slower(const struct whole_call *a, const struct whole_call *b)
{
	return a->duration_ns != b->duration_ns ? a->duration_ns > b->duration_ns
						: a->serial < b->serial;
}

static void rank_call(call_list *slowest, size_t most, const struct whole_call *call)
{
	if (slowest->count < most)
		VECTOR_PUSH(slowest, *call);
	else if (!is_slower(call, VECTOR_LAST(slowest)))
		return;

	size_t place = slowest->count - 1;

	for (; place && is_slower(call, &slowest->items[place - 1]); place--)
		slowest->items[place] = slowest->items[place - 1];
	slowest->items[place] = *call;
}

// Reservoir sampling, since the median is known only at the end. The seed is fixed, so that one
// trace always gets one answer.
static void sample_call(struct census_taker *taker, const struct whole_call *call)
{
	call_list *sample = &taker->census->typical;

	if (sample->count < SAMPLED_CALLS) {
		VECTOR_PUSH(sample, *call);
		return;
	}
	taker->random = taker->random * UINT64_C(6364136223846793005) + 1442695040888963407;

	uint64_t place = (taker->random >> 16) % taker->census->complete.count;

	if (place < SAMPLED_CALLS)
		sample->items[place] = *call;
}

static bool covers(const struct whole_call *call, const struct thread_moment *moment)
{
	return call->thread == moment->thread && call->start_ns <= moment->time_ns &&
	       (moment->time_ns < call->end_ns || moment->time_ns == call->start_ns);
}

// A suspended call covers the moment too, so the one that began last is meant.
static void pick_call(call_list *picked, const struct whole_call *call)
{
	if (picked->count && picked->items->start_ns < call->start_ns)
		picked->count = 0;
	if (!picked->count || picked->items->start_ns == call->start_ns)
		rank_call(picked, 1, call);
}

static void count_call(struct call_visitor *visitor, const struct whole_call *call)
{
	struct census_taker *taker = (struct census_taker *)visitor;
	struct call_census *census = taker->census;

	if (call->untimed) {
		census->untimed++;
		return;
	}
	census->calls++;
	census->unfinished += call->unfinished;
	census->began_earlier += !call->number && !call->in_progress;
	census->in_progress += call->in_progress;
	census->bands[latency_band(call->duration_ns)]++;
	if (!taker->moment)
		rank_call(&census->slowest, taker->most_slowest, call);
	else if (covers(call, taker->moment))
		pick_call(&census->slowest, call);
	if (call_is_complete(call)) {
		distribution_add(&census->complete, call->duration_ns);
		sample_call(taker, call);
	}
}

static uint64_t distance(const struct whole_call *call, uint64_t median_ns)
{
	return call->duration_ns > median_ns ? call->duration_ns - median_ns
					     : median_ns - call->duration_ns;
}

static int compare_distances(const void *left, const void *right, void *median)
{
	const struct whole_call *a = left, *b = right;
	uint64_t a_ns = distance(a, *(uint64_t *)median), b_ns = distance(b, *(uint64_t *)median);

	if (a_ns != b_ns)
		return a_ns < b_ns ? -1 : 1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

static void keep_typical(call_list *sample, uint64_t median_ns)
{
	size_t kept = 1;

	qsort_r(sample->items, sample->count, sizeof(*sample->items), compare_distances,
		&median_ns);
	while (kept < sample->count && kept < MOST_TYPICAL_CALLS &&
	       distance(&sample->items[kept], median_ns) <=
		       median_ns / (100 / TYPICAL_WITHIN_PERCENT))
		kept++;
	sample->count = kept;
}

void call_census_init(struct call_census *census, struct trace *trace,
		      const struct selection *selection, const bool *chosen, size_t most_slowest,
		      const struct thread_moment *moment)
{
	struct census_taker taker = { { .end = count_call }, census, most_slowest, moment };

	*census = (struct call_census){ 0 };
	walk_calls(trace, selection, chosen, &taker.visitor, "timing calls");
	if (!census->complete.count)
		return;
	census->median_ns = distribution_percentile(&census->complete, 50);
	census->p99_ns = distribution_percentile(&census->complete, 99);
	if (census->calls > 1)
		keep_typical(&census->typical, census->median_ns);
	else
		census->typical.count = 0;
}

bool call_stands_out(const struct call_census *census, const struct whole_call *call)
{
	uint64_t margin_ns = census->median_ns / (100 / TYPICAL_WITHIN_PERCENT);

	return !census->typical.count || call->duration_ns > census->median_ns + margin_ns;
}

void call_census_deinit(struct call_census *census)
{
	distribution_deinit(&census->complete);
	VECTOR_DEINIT(&census->slowest);
	VECTOR_DEINIT(&census->typical);
}
