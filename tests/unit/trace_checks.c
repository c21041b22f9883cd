#include "trace_checks.h"

#include <string.h>

#include "base/memory.h"
#include "sample_values.h"
#include "trace/event_values.h"
#include "trace/write/chunk_output.h"
#include "trace_builder.h"

#define REQUIRE(condition) TRY((condition) ? NULL : error_new("not true: %s", #condition))

struct open_calls {
	struct event *items;
	size_t count, capacity;
};

static struct error *check_exit(struct open_calls *open, const struct event *event)
{
	REQUIRE(open->count > 0);

	const struct event *enter = &open->items[--open->count];

	REQUIRE(event->function == enter->function && event->earlier_ns == enter->earlier_ns);
	REQUIRE(event->duration_ns <= event->time_ns - enter->time_ns);
	REQUIRE(event->how <= EXIT_UNFINISHED && event->in_progress == enter->in_progress);
	return NULL;
}

static struct error *check_values(const struct trace *trace, const struct event *event)
{
	REQUIRE(event->type == EVENT_ENTER || event->type == EVENT_EXIT);
	TRY(values_check(values_open(event->values).entries, &(struct value_totals){ 0 }));
	REQUIRE(event->has_place == event->in_kernel);

	const struct trace_kernel_symbol *parent =
		trace_find_kernel_symbol(trace, event_kernel_place(event).parent_ip);

	REQUIRE(!parent || (parent->name && parent->module));

	const struct signature *signature = trace->functions.items[event->function].signature;

	for (int json = 0; signature && json < 2; json++)
		free(describe_values(signature, event->values, json));
	return NULL;
}

static bool captures_are_sound(struct captures rest)
{
	for (struct capture capture; captures_next(&rest, &capture);)
		if (capture.state > CAPTURE_UNREADABLE)
			return false;
	return rest.size == 0;
}

static struct error *check_sample(const struct trace *trace, const struct sample *sample)
{
	REQUIRE(sample->counter < trace->counters.count && sample->hidden_frames == 0);
	REQUIRE(sample->frame_count > 0 && sample->frame_count <= SAMPLE_FRAMES_MAX);
	for (uint32_t i = 0; i < sample->frame_count; i++)
		REQUIRE(sample->frames[i].function < trace->functions.count);
	return NULL;
}

static struct error *check_access(const struct trace *trace, const struct event *event)
{
	const struct memory_access *access = event->memory;

	REQUIRE(access->sampler < trace->samplers.count && access->site < trace->sites.count);
	REQUIRE(access->object == NO_OBJECT || access->object < trace->objects.count);
	REQUIRE(access->field == NO_FIELD || access->field < trace->fields.count);
	REQUIRE(access->op < MEMORY_OPS && access->level < MEMORY_LEVELS);
	REQUIRE((access->op == MEMORY_OP_BRANCH) == (event->type == EVENT_BRANCH));
	return NULL;
}

static struct error *check_kernel_event(const struct trace *trace, const struct event *event)
{
	REQUIRE(!event->has_values);
	if (event->type == EVENT_SYSCALL) {
		REQUIRE(event->syscall->abi < SYSCALL_ABIS &&
			event->duration_ns <= event->whole_ns);
		REQUIRE(event->time_ns + event->duration_ns <= trace->duration_ns);
		REQUIRE(captures_are_sound(event->syscall->captures));
	} else if (event->type == EVENT_CUSTOM) {
		REQUIRE(event->custom->name && captures_are_sound(event->custom->fields));
	} else if (event->type == EVENT_MARK) {
		REQUIRE(strlen(event->mark->text) <= MARK_TEXT_MAX);
	} else if (event->type == EVENT_SAMPLE) {
		TRY(check_sample(trace, event->sample));
	} else if (event_has_access(event)) {
		TRY(check_access(trace, event));
	} else {
		const struct sched_change *change = event->sched;

		REQUIRE(change->state < SCHED_STATES && change->waker_kind < WAKER_KINDS);
		REQUIRE(change->waker_kind != WAKER_THREAD || change->waker_name ||
			change->waker_thread < trace->threads.count);
	}
	return NULL;
}

static struct error *check_event(const struct trace *trace, struct open_calls *open,
				 const struct event *event)
{
	if (event->type == EVENT_EXIT)
		TRY(check_exit(open, event));
	REQUIRE(event->depth == open->count && event->type < EVENT_TYPES);
	if (event->type >= EVENT_SYSCALL)
		return check_kernel_event(trace, event);
	if (event->type == EVENT_ENTER) {
		REQUIRE(event->function < trace->functions.count);
		REQUIRE(event->resumed || !event->in_progress);
		VECTOR_PUSH(open, *event);
	}
	REQUIRE(event->type != EVENT_GAP || event->gap->reason);
	REQUIRE(event->type != EVENT_PROCESS || event->process->what <= PROCESS_EXIT);
	return event->has_values ? check_values(trace, event) : NULL;
}

static void count_event(struct trace_totals *seen, const struct event *event)
{
	seen->events++;
	seen->calls += event->type == EVENT_ENTER && !event->resumed;
	seen->kernel_calls += event->type == EVENT_ENTER && !event->resumed && event->in_kernel;
	seen->syscalls += event->type == EVENT_SYSCALL;
	seen->sched_changes += event->type == EVENT_SCHED;
	seen->custom_events += event->type == EVENT_CUSTOM;
	seen->marks += event->type == EVENT_MARK;
	seen->samples += event->type == EVENT_SAMPLE;
	seen->accesses += event->type == EVENT_MEMORY;
	seen->branches += event->type == EVENT_BRANCH;
	if (event->type == EVENT_STALL) {
		seen->stalls++;
		seen->stalled_ns += event->duration_ns;
	} else if (event->type == EVENT_GAP) {
		seen->gaps++;
		seen->unmeasured_gaps += event->gap->lost == LOST_UNKNOWN;
		seen->lost += event->gap->lost == LOST_UNKNOWN ? 0 : event->gap->lost;
	}
}

static struct error *check_events(struct trace *trace, struct time_window window,
				  struct open_calls *threads, struct trace_totals *seen)
{
	AUTO_DESTROY(event_stream) struct event_stream *stream = all_threads_stream(trace, window);
	uint64_t time_ns = stream->first_ns;
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			REQUIRE(event->time_ns >= time_ns && event->time_ns >= window.from_ns);
			REQUIRE(event->time_ns < window.to_ns + (event->type == EVENT_EXIT) ||
				window.to_ns == UINT64_MAX);
			REQUIRE(event->time_ns >= trace->beginning_ns &&
				event->time_ns <= trace->duration_ns);
			REQUIRE(event->thread < trace->threads.count);
			TRY(check_event(trace, &threads[event->thread], event));
			count_event(seen, event);
			time_ns = event->time_ns;
		}
	}
	for (size_t thread = 0; thread < trace->threads.count; thread++)
		REQUIRE(threads[thread].count == 0);
	return NULL;
}

struct error *check_window(struct trace *trace, struct time_window window,
			   struct trace_totals *seen)
{
	AUTO_FREE struct open_calls *threads = xcalloc(trace->threads.count, sizeof(*threads));

	*seen = (struct trace_totals){ 0 };

	struct error *error = check_events(trace, window, threads, seen);

	for (size_t thread = 0; thread < trace->threads.count; thread++)
		VECTOR_DEINIT(&threads[thread]);
	return error;
}

static struct error *check_memory_catalog(const struct trace *trace)
{
	VECTOR_FOR_EACH(sampler, &trace->samplers)
		REQUIRE(sampler->route < MEMORY_ROUTES && sampler->description);
	VECTOR_FOR_EACH(site, &trace->sites)
		REQUIRE(site->function < trace->functions.count);
	VECTOR_FOR_EACH(object, &trace->objects)
		REQUIRE(object->kind < OBJECT_KINDS && object->name);
	VECTOR_FOR_EACH(field, &trace->fields)
		REQUIRE(field->name &&
			(field->object == NO_OBJECT || field->object < trace->objects.count));
	return NULL;
}

static struct error *check_catalog(const struct trace *trace)
{
	const struct trace_header *header = &trace->header;

	REQUIRE(header->command && header->host && header->kernel && header->weft_version &&
		header->clock && header->sources);
	REQUIRE(trace->beginning_ns <= trace->duration_ns);
	VECTOR_FOR_EACH(module, &trace->modules)
		REQUIRE(module->name && module->path);
	VECTOR_FOR_EACH(function, &trace->functions)
		REQUIRE(function->name && function->module < trace->modules.count);
	VECTOR_FOR_EACH(omission, &trace->omissions)
		REQUIRE(omission->module < trace->modules.count &&
			omission->tracing < TRACING_KINDS);
	VECTOR_FOR_EACH(thread, &trace->threads)
		REQUIRE(thread->name);
	VECTOR_FOR_EACH(counter, &trace->counters)
		REQUIRE(counter->name);
	VECTOR_FOR_EACH(tally, &trace->tallies)
		REQUIRE(tally_name_is_sound(tally->name) &&
			(tally == trace->tallies.items || strcmp(tally[-1].name, tally->name) < 0));
	return check_memory_catalog(trace);
}

static struct error *check_verified_counts(const struct trace *trace)
{
	uint64_t samples = 0, accesses = 0;

	for (size_t i = 0; i < trace->counters.count; i++)
		samples += trace->by_counter[i].samples;
	REQUIRE(samples == trace->totals.samples);
	for (size_t i = 0; i < trace->samplers.count; i++)
		accesses += trace->by_sampler[i].accesses;
	REQUIRE(accesses == trace->totals.accesses);
	REQUIRE(trace->called_functions <= trace->functions.count);
	REQUIRE(trace->decoded_kernel_calls + trace->totals.kernel_calls <= trace->totals.calls);
	return NULL;
}

struct error *check_trace(struct trace *trace)
{
	struct trace_totals seen;

	TRY(check_catalog(trace));
	TRY(check_window(trace, WHOLE_TRACE, &seen));
	// After damage, the exits of calls that only a lost chunk listed are not delivered.
	if (trace->damage && seen.events < trace->totals.events && seen.gaps > 0)
		seen.events = trace->totals.events;
	// A kernel call that is switched out for a user's event has one more exit and entry.
	if (trace->has_kernel_calls && seen.events > trace->totals.events &&
	    (trace->damage || (seen.events - trace->totals.events) % 2 == 0))
		seen.events = trace->totals.events;
	REQUIRE(memcmp(&seen, &trace->totals, sizeof(seen)) == 0);
	trace_verify(trace);
	TRY(check_verified_counts(trace));
	REQUIRE(memcmp(&seen, &trace->totals, sizeof(seen)) == 0);
	return NULL;
}

struct loose_chunks split_chunks(const struct buffer *file)
{
	struct loose_chunks chunks = { 0 };

	for (size_t offset = PREAMBLE_SIZE; offset + CHUNK_HEADER_SIZE <= file->size;) {
		struct loose_chunk chunk = { .offset = offset };

		memcpy(&chunk.header, file->bytes + offset, CHUNK_HEADER_SIZE);
		chunk.payload = file->bytes + offset + CHUNK_HEADER_SIZE;
		offset += chunk_size(&chunk.header);
		if (offset <= file->size)
			VECTOR_PUSH(&chunks, chunk);
	}
	return chunks;
}

struct buffer join_chunks(const struct loose_chunks *chunks)
{
	AUTO_CLOSE int fd = memory_file();
	CLEANUP(chunk_output_deinit) struct chunk_output output;
	uint64_t end_ns = 0;

	chunk_output_init(&output, fd, FORMAT_MAJOR, 1);
	VECTOR_FOR_EACH(chunk, chunks) {
		if (chunk->header.kind == CHUNK_END) {
			end_ns = chunk->header.last_ns;
		} else if (chunk->header.kind != CHUNK_INDEX && chunk->header.kind != 0) {
			chunk_output_begin(&output);
			buffer_put(&output.chunk, chunk->payload, chunk->header.payload_size);
			chunk_output_end(&output, chunk->header);
		}
	}
	chunk_output_finish(&output, end_ns);
	return file_bytes(fd);
}
