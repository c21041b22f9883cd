// Reads every chunk, for the counts that headers do not give.
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/call_chunk.h"
#include "trace/file/kernel_chunk.h"
#include "trace/file/summary.h"

static void count_samples(struct trace *trace, struct chunk *chunk)
{
	struct kernel_chunk *loaded = kernel_chunk_load(trace, chunk);

	if (!loaded)
		return;
	while (loaded->columns.left) {
		const struct sample *sample = kernel_chunk_next(loaded).sample;
		struct counter_totals *totals = &trace->by_counter[sample->counter];

		totals->samples++;
		totals->period = saturated_sum(totals->period, sample->period);
		totals->truncated_stacks += sample->truncated;
	}
	kernel_chunk_destroy(loaded);
}

void trace_count_samples(struct trace *trace)
{
	free(trace->by_counter);
	trace->by_counter = xcalloc(trace->counters.count + 1, sizeof(*trace->by_counter));
	VECTOR_FOR_EACH(chunk, &trace->storage->chunks)
		if (chunk->header.kind == CHUNK_SAMPLES)
			count_samples(trace, chunk);
}

static void count_accesses(struct trace *trace, struct kernel_chunk *loaded)
{
	while (loaded->columns.left) {
		struct event event = kernel_chunk_next(loaded);
		struct sampler_totals *totals = &trace->by_sampler[event.memory->sampler];

		totals->accesses += event.type == EVENT_MEMORY;
		totals->branches += event.type == EVENT_BRANCH;
	}
}

static void verify_kernel_chunk(struct trace *trace, struct chunk *chunk)
{
	struct kernel_chunk *loaded = kernel_chunk_load(trace, chunk);

	if (!loaded)
		return;
	trace->captures.truncated += loaded->captures.truncated;
	trace->captures.unreadable += loaded->captures.unreadable;
	trace->truncated_marks += loaded->truncated_marks;
	if (kind_holds_accesses(chunk->header.kind))
		count_accesses(trace, loaded);
	kernel_chunk_destroy(loaded);
}

// Going through the ops is slow, and tells nothing new of a trace that has only user calls.
static bool has_other_functions(const struct trace *trace)
{
	return trace->counters.count || trace->sites.count || trace->has_kernel_modules;
}

static void count_entries(struct trace *trace, const struct call_chunk *calls, bool *is_called)
{
	struct cursor extras = calls->extras;

	for (const uint16_t *op = calls->ops; op != calls->ops_end; op++) {
		uint32_t function = is_rare_op(*op)
					    ? (uint32_t)call_chunk_operands(&extras, *op).function
					    : (uint32_t)*op - CALL_OP_FIRST_FUNCTION;

		if (*op < CALL_OP_FIRST_FUNCTION && *op != OP_FAR_ENTER && *op != OP_RESUME)
			continue;
		trace->called_functions += !is_called[function];
		is_called[function] = true;
		trace->decoded_kernel_calls += *op != OP_RESUME && !calls->is_kernel &&
					       trace_function_is_kernel(trace, function);
	}
}

static void verify_calls(struct trace *trace)
{
	CLEANUP(call_chunk_deinit) struct call_chunk calls = { .trace = trace };
	CLEANUP(summariser_deinit) struct summariser summariser = { 0 };
	AUTO_FREE bool *is_called = has_other_functions(trace)
					    ? xcalloc(trace->functions.count + 1, sizeof(bool))
					    : NULL;

	trace->values = (struct value_totals){ 0 };
	trace->called_functions = is_called ? 0 : trace->functions.count;
	trace->decoded_kernel_calls = 0;
	VECTOR_FOR_EACH(chunk, &trace->storage->chunks) {
		if (!kind_holds_calls(chunk->header.kind) || !call_chunk_load(&calls, chunk))
			continue;

		// The events are sound without it, so nothing is lost.
		struct error *flaw = summary_verify(&summariser, &calls);

		if (flaw)
			trace_note_chunk_damage(trace, chunk, flaw);
		for (size_t state = 0; state < VALUE_STATES; state++)
			trace->values.by_state[state] += calls.values.by_state[state];
		if (is_called)
			count_entries(trace, &calls, is_called);
	}
}

void trace_verify(struct trace *trace)
{
	verify_calls(trace);
	trace->captures = (struct capture_totals){ 0 };
	trace->truncated_marks = 0;
	free(trace->by_sampler);
	trace->by_sampler = xcalloc(trace->samplers.count + 1, sizeof(*trace->by_sampler));
	VECTOR_FOR_EACH(chunk, &trace->storage->chunks)
		if (!kind_holds_calls(chunk->header.kind) && chunk->header.kind != CHUNK_SAMPLES)
			verify_kernel_chunk(trace, chunk);
	trace_count_samples(trace);
}
