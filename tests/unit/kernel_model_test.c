// Random system calls, states and custom events must come back as they were written, in any window,
// and what damage takes must be counted.
#include "base/memory.h"
#include "trace/write/kernel_writer.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

enum {
	THREADS = 3,
};

struct written {
	struct event event;
	struct syscall syscall;
	struct sched_change sched;
	struct buffer captures;
};

struct model {
	uint64_t random;
	VECTOR(struct written) events; // in time order on each thread
	struct capture_totals captures;
	uint64_t end_ns[THREADS];
	struct buffer file;
};

static void model_deinit(struct model *model)
{
	VECTOR_FOR_EACH(written, &model->events)
		buffer_deinit(&written->captures);
	VECTOR_DEINIT(&model->events);
	buffer_deinit(&model->file);
}

static struct captures random_captures(struct model *model, struct buffer *captures)
{
	for (uint64_t left = random_below(&model->random, 3); left--;) {
		uint64_t bytes[] = { random_next(&model->random), random_next(&model->random) };
		struct capture capture = { .slot = bytes[0] % 32, .bytes = (uint8_t *)bytes };

		capture.state = random_below(&model->random, 3);
		if (capture.state != CAPTURE_UNREADABLE)
			capture.size = random_below(&model->random, sizeof(bytes));
		model->captures.truncated += capture.state == CAPTURE_TRUNCATED;
		model->captures.unreadable += capture.state == CAPTURE_UNREADABLE;
		captures_put(captures, capture);
	}
	return (struct captures){ captures->bytes, captures->size };
}

static struct syscall random_syscall(uint64_t *random)
{
	struct syscall call = { (uint32_t)random_any_width(random) };

	call.abi = random_below(random, SYSCALL_ABIS);
	call.flags = random_below(random, 4);
	call.result = (int64_t)random_any_width(random) - 4096;
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		call.arguments[i] = random_below(random, 2) ? random_any_width(random) : 0;
	return call;
}

static struct sched_change random_change(uint64_t *random)
{
	struct sched_change change = { .waker_thread = NO_THREAD };

	change.state = random_below(random, SCHED_STATES);
	change.waker_kind = random_below(random, WAKER_KINDS);
	change.cpu = (uint32_t)random_any_width(random);
	if (change.waker_kind != WAKER_THREAD)
		return change;
	change.waker_tid = (int32_t)random_below(random, INT32_MAX);
	if (random_below(random, 2))
		change.waker_thread = random_below(random, THREADS);
	else
		change.waker_name = "kworker/0:1";
	return change;
}

static void write_event(struct model *model, struct trace_builder *builder, enum event_type type)
{
	struct built_thread *thread = builder->thread;
	struct written *written = VECTOR_PUSH(
		&model->events,
		(struct written){ .event = { thread->time_ns, thread->number,
					     .depth = thread->stack.count, .type = type } });

	if (type == EVENT_SYSCALL) {
		written->syscall = random_syscall(&model->random);
		written->syscall.captures = random_captures(model, &written->captures);
		written->event.duration_ns = random_below(&model->random, 2000);
		trace_writer_add_syscall(builder->writer, thread->number, thread->time_ns,
					 written->event.duration_ns, &written->syscall);
		thread->time_ns += written->event.duration_ns;
	} else if (type == EVENT_SCHED) {
		written->sched = random_change(&model->random);
		trace_writer_add_sched(builder->writer, thread->number, thread->time_ns,
				       &written->sched);
	} else {
		struct custom_event custom = { "own", random_captures(model, &written->captures) };

		trace_writer_add_custom(builder->writer, thread->number, thread->time_ns, &custom);
	}
}

// Thread 0 has no calls. One step in `flush_odds` flushes.
static struct model model_from(uint64_t seed, size_t steps, uint64_t flush_odds)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	struct model model = { .random = seed };

	trace_builder_init(&builder);
	for (int i = 0; i < THREADS; i++)
		trace_builder_switch(&builder, 1, i);
	while (steps--) {
		struct built_thread *thread = trace_builder_switch(
			&builder, 1, (int32_t)random_below(&model.random, THREADS));
		uint64_t choice = random_below(&model.random, thread->number ? 5 : 3);

		thread->time_ns += 1 + random_below(&model.random, 500);
		if (choice < 3)
			write_event(&model, &builder, EVENT_SYSCALL + choice);
		else if (choice == 3 && thread->stack.count)
			built_thread_exit(thread, EXIT_RETURN);
		else
			built_thread_enter(thread, trace_builder_function(&builder, "f"));
		model.end_ns[thread->number] = thread->time_ns;
		if (random_below(&model.random, flush_odds) == 0)
			trace_writer_flush(builder.writer);
		else if (random_below(&model.random, flush_odds) == 0)
			trace_writer_end_kernel_thread(builder.writer, thread->number);
	}
	model.file = trace_builder_bytes(&builder);
	return model;
}

static void expect_captures(struct captures found, const struct buffer *wanted)
{
	assert_int_equal(found.size, wanted->size);
	if (found.size)
		assert_memory_equal(found.bytes, wanted->bytes, found.size);
}

static void expect_contents(const struct event *event, const struct written *wanted)
{
	assert_int_equal(event->type, wanted->event.type);
	if (event->type == EVENT_SYSCALL) {
		assert_int_equal(event->whole_ns, wanted->event.duration_ns);
		assert_int_equal(event->syscall->number, wanted->syscall.number);
		assert_int_equal(event->syscall->abi, wanted->syscall.abi);
		assert_int_equal(event->syscall->flags, wanted->syscall.flags);
		assert_int_equal(event->syscall->result, wanted->syscall.result);
		assert_memory_equal(event->syscall->arguments, wanted->syscall.arguments,
				    sizeof(wanted->syscall.arguments));
		expect_captures(event->syscall->captures, &wanted->captures);
	} else if (event->type == EVENT_CUSTOM) {
		assert_string_equal(event->custom->name, "own");
		expect_captures(event->custom->fields, &wanted->captures);
	} else {
		struct sched_change waker = wanted->sched;

		if (event->resumed)
			waker = (struct sched_change){ .waker_thread = NO_THREAD };
		assert_int_equal(event->sched->state, wanted->sched.state);
		assert_int_equal(event->sched->cpu, wanted->sched.cpu);
		assert_int_equal(event->sched->waker_kind, waker.waker_kind);
		assert_int_equal(event->sched->waker_tid, waker.waker_tid);
		assert_int_equal(event->sched->waker_thread, waker.waker_thread);
		assert_string_equal(event->sched->waker_name ?: "-", waker.waker_name ?: "-");
	}
}

static bool is_in_window(const struct model *model, const struct written *written,
			 struct time_window window)
{
	const struct event *event = &written->event;

	if (event->time_ns >= window.from_ns)
		return event->time_ns < window.to_ns;
	if (event->type != EVENT_SCHED)
		return event->time_ns + event->duration_ns > window.from_ns;
	while (written++ != VECTOR_LAST(&model->events))
		if (written->event.thread == event->thread && written->event.type == EVENT_SCHED)
			return written->event.time_ns > window.from_ns;
	return model->end_ns[event->thread] >= window.from_ns;
}

// Returns the next such event from `*at` on, or NULL.
static const struct written *next_wanted(const struct model *model, size_t *at, uint32_t thread,
					 enum event_type type, struct time_window window)
{
	while (*at < model->events.count) {
		const struct written *written = &model->events.items[(*at)++];

		if (written->event.thread == thread && written->event.type == type &&
		    is_in_window(model, written, window))
			return written;
	}
	return NULL;
}

static void expect_event(const struct event *event, const struct written *wanted,
			 struct time_window window)
{
	uint64_t start_ns = wanted->event.time_ns, end_ns = start_ns + wanted->event.duration_ns;
	bool began_earlier = start_ns < window.from_ns;

	assert_int_equal(event->resumed, began_earlier);
	assert_int_equal(event->time_ns, began_earlier ? window.from_ns : start_ns);
	assert_int_equal(event->how == EXIT_UNFINISHED, end_ns > window.to_ns);
	if (event->type == EVENT_SYSCALL)
		assert_int_equal(event->time_ns + event->duration_ns,
				 end_ns < window.to_ns ? end_ns : window.to_ns);
	if (!began_earlier || event->type == EVENT_SYSCALL)
		assert_int_equal(event->depth, wanted->event.depth);
	expect_contents(event, wanted);
}

static void expect_window(const struct model *model, struct trace *trace, struct time_window window)
{
	AUTO_DESTROY(event_stream) struct event_stream *stream = all_threads_stream(trace, window);
	size_t at[THREADS][EVENT_CUSTOM + 1] = { 0 };
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (event->type < EVENT_SYSCALL)
				continue;

			const struct written *wanted =
				next_wanted(model, &at[event->thread][event->type], event->thread,
					    event->type, window);

			assert_ok(wanted ? NULL : error_new("an event was never written"));
			expect_event(event, wanted, window);
		}
	}
	for (uint32_t thread = 0; thread < THREADS; thread++)
		for (enum event_type type = EVENT_SYSCALL; type <= EVENT_CUSTOM; type++)
			assert_null(next_wanted(model, &at[thread][type], thread, type, window));
}

// Often right at an event's start or end, or next to it.
static uint64_t random_moment(struct model *model)
{
	const struct event *event =
		&model->events.items[random_below(&model->random, model->events.count)].event;
	uint64_t end_ns = event->time_ns + event->duration_ns;
	const uint64_t moments[] = { event->time_ns - 1, event->time_ns, event->time_ns + 1, end_ns,
				     end_ns + 200 };

	return moments[random_below(&model->random, ARRAY_LENGTH(moments))];
}

static void check_round_trip(uint64_t seed, size_t steps, uint64_t flush_odds, int windows)
{
	CLEANUP(model_deinit) struct model model = model_from(seed, steps, flush_odds);
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	struct trace_totals seen;

	assert_ok(trace_from_bytes(model.file.bytes, model.file.size, &trace));
	expect_window(&model, trace, WHOLE_TRACE);
	while (windows--) {
		uint64_t a = random_moment(&model), b = random_moment(&model);
		struct time_window window = { a < b ? a : b, a < b ? b : a + 1 };

		expect_window(&model, trace, window);
		assert_ok(check_window(trace, window, &seen));
	}
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
	assert_memory_equal(&trace->captures, &model.captures, sizeof(model.captures));
}

static void every_window_matches_the_model(void **state)
{
	for (uint64_t seed = 0; seed < 60; seed++)
		check_round_trip(seed, 200, 2 + seed, 30);
}

static void chunks_that_fill_up_match_too(void **state)
{
	check_round_trip(1, 200000, UINT64_MAX, 2);
}

static bool has_successor(const struct loose_chunks *chunks, const struct loose_chunk *chunk)
{
	for (const struct loose_chunk *later = chunk + 1; later <= VECTOR_LAST(chunks); later++)
		if (later->header.kind == chunk->header.kind &&
		    later->header.thread == chunk->header.thread)
			return true;
	return false;
}

// Flips a bit in some chunks, and takes out others whose loss a later one reveals.
static uint64_t spoil(struct model *model, struct buffer *spoiled)
{
	struct loose_chunks chunks = split_chunks(&model->file);
	uint64_t lost = 0;

	buffer_put(spoiled, model->file.bytes, PREAMBLE_SIZE);
	VECTOR_FOR_EACH(chunk, &chunks) {
		const struct chunk_header *header = &chunk->header;
		uint64_t fate =
			header->kind >= CHUNK_SYSCALLS ? random_below(&model->random, 8) : 8;

		if (fate == 0 && has_successor(&chunks, chunk)) {
			lost += header->count;
			continue;
		}
		if (fate == 1) {
			chunk->payload[random_below(&model->random, header->payload_size)] ^= 4;
			lost += header->count;
		}
		buffer_put(spoiled, chunk->payload - CHUNK_HEADER_SIZE, chunk_size(header));
	}
	VECTOR_DEINIT(&chunks);
	return lost;
}

static void damage_is_counted_exactly(void **state)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		CLEANUP(model_deinit) struct model model = model_from(seed, 300, 12);
		CLEANUP(buffer_deinit) struct buffer spoiled = { 0 };
		AUTO_DESTROY(trace) struct trace *trace = NULL;
		uint64_t lost = spoil(&model, &spoiled), from_ns = random_moment(&model);
		struct trace_totals seen;

		assert_ok(trace_from_bytes(spoiled.bytes, spoiled.size, &trace));
		assert_ok(check_window(trace, (struct time_window){ from_ns, from_ns + 3000 },
				       &seen));
		assert_ok(check_window(trace, WHOLE_TRACE, &seen));
		assert_int_equal(seen.lost, lost);
		assert_int_equal(seen.syscalls + seen.sched_changes + seen.custom_events,
				 model.events.count - lost);
		assert_ok(check_trace(trace));
		assert_true(lost && trace->damage);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_window_matches_the_model),
		cmocka_unit_test(chunks_that_fill_up_match_too),
		cmocka_unit_test(damage_is_counted_exactly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
