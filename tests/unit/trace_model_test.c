// Random and large traces, compared with a model that keeps every event in a list.
#include "base/memory.h"
#include "trace/file/storage.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

enum {
	NEAR_FUNCTIONS = 20,
};

struct events {
	struct event *items;
	size_t count, capacity;
};

struct model {
	struct trace_builder builder;
	struct built_thread *thread;
	struct events events;
	uint32_t functions;
	uint64_t random;
};

static void model_init(struct model *model, uint64_t seed, uint32_t functions)
{
	*model = (struct model){ .random = seed, .functions = functions };
	trace_builder_init(&model->builder);
	trace_builder_function(&model->builder, "f");
	for (uint32_t i = 1; i < functions; i++)
		trace_writer_add_function(model->builder.writer,
					  &(struct trace_function){ .name = "f" });
	model->thread = trace_builder_switch(&model->builder, 1, 1);
}

static void model_deinit(struct model *model)
{
	trace_builder_deinit(&model->builder);
	VECTOR_DEINIT(&model->events);
}

// Fills the columns directly, as a source's hot loop does.
static void write_directly(struct built_thread *thread, const struct event *event)
{
	uint64_t delta_ns = event->time_ns - call_encoder_time(thread->encoder);
	struct call_room room = call_encoder_room(thread->encoder, 1);
	bool is_long = delta_ns >= CALL_DELTA_ESCAPE, enters = event->type == EVENT_ENTER;

	room.ops[0] = enters ? CALL_OP_FIRST_FUNCTION + event->function : event->how;
	room.deltas[0] = is_long ? CALL_DELTA_ESCAPE : delta_ns;
	room.long_deltas[0] = delta_ns;
	call_encoder_commit(thread->encoder, 1, is_long, event->time_ns);
	if (enters)
		VECTOR_PUSH(&thread->stack, (struct open_call){ event->function, event->time_ns });
	else
		thread->stack.count--;
}

static void add(struct model *model, struct event event)
{
	struct built_thread *thread = model->thread;
	bool fits_columns = thread->time_ns - call_encoder_time(thread->encoder) <= UINT32_MAX &&
			    event.function < CALL_DIRECT_FUNCTIONS;

	event.time_ns = thread->time_ns;
	VECTOR_PUSH(&model->events, event);
	if (event.type == EVENT_STALL)
		built_thread_stall(thread, event.duration_ns);
	else if (event.resumed)
		built_thread_resume(thread, event.function, event.earlier_ns);
	else if (fits_columns && random_below(&model->random, 2))
		write_directly(thread, &event);
	else if (event.type == EVENT_ENTER)
		built_thread_enter(thread, event.function);
	else
		built_thread_exit(thread, event.how);
}

static uint64_t random_pause(uint64_t *random)
{
	static const uint64_t edges[] = { 254, 255, 256, UINT32_MAX, UINT32_MAX + UINT64_C(1) };
	uint64_t kind = random_below(random, 100);

	if (kind < 3)
		return edges[random_below(random, ARRAY_LENGTH(edges))];
	return kind < 30 ? 0 : random_below(random, kind < 95 ? 40 : 100000);
}

static void add_random(struct model *model, uint64_t percent_enters)
{
	uint64_t *random = &model->random;
	// The highest numbers straddle the limit of direct ops when there are enough functions.
	uint32_t function = model->functions - 1 - random_below(random, NEAR_FUNCTIONS);

	model->thread->time_ns += random_pause(random);
	if (random_below(random, 30) == 0)
		add(model,
		    (struct event){ .type = EVENT_STALL, .duration_ns = random_pause(random) });
	else if (model->thread->stack.count > 0 && random_below(random, 100) >= percent_enters)
		add(model, (struct event){ .type = EVENT_EXIT,
					   .how = random_below(random, EXIT_UNFINISHED + 1) });
	else if (random_below(random, 20) == 0)
		add(model, (struct event){ .type = EVENT_ENTER,
					   .function = function,
					   .resumed = true,
					   .earlier_ns = random_pause(random) });
	else
		add(model, (struct event){ .type = EVENT_ENTER, .function = function });
}

// The stack grows and shrinks in waves, so that chunks keep varying shares of it.
static void add_waves(struct model *model, size_t count, uint64_t events_per_flush)
{
	uint64_t percent_enters = 90;

	for (size_t i = 0; i < count; i++) {
		if (random_below(&model->random, 1 + count / 8) == 0)
			percent_enters = 20 + random_below(&model->random, 65);
		if (random_below(&model->random, events_per_flush) == 0)
			trace_writer_flush(model->builder.writer);
		add_random(model, percent_enters);
	}
}

struct clipper {
	struct time_window window;
	struct events wanted;
	// The enter events of the open calls. `duration_ns` is the stall total when each began.
	struct events open;
	uint64_t stalled_ns;
};

static uint64_t ran_until(const struct clipper *clipper, const struct event *enter,
			  uint64_t time_ns)
{
	return time_ns - enter->time_ns - (clipper->stalled_ns - enter->duration_ns);
}

static void clip_event(struct clipper *clipper, struct event event)
{
	if (event.type == EVENT_EXIT) {
		const struct event *enter = &clipper->open.items[--clipper->open.count];

		event.function = enter->function;
		event.earlier_ns = enter->earlier_ns;
		event.duration_ns = ran_until(clipper, enter, event.time_ns);
	}
	event.depth = clipper->open.count;
	VECTOR_PUSH(&clipper->wanted, event);
	if (event.type == EVENT_ENTER)
		VECTOR_PUSH(&clipper->open, event)->duration_ns = clipper->stalled_ns;
	else if (event.type == EVENT_STALL)
		clipper->stalled_ns += event.duration_ns;
}

// Runs the events before `limit_ns`. Returns how far the last stall reaches past it.
static uint64_t clip_until(struct clipper *clipper, const struct events *all, size_t *next,
			   uint64_t limit_ns)
{
	uint64_t over_ns = 0;

	for (; *next < all->count && all->items[*next].time_ns < limit_ns; ++*next) {
		struct event event = all->items[*next];

		if (event.duration_ns > limit_ns - event.time_ns)
			over_ns = event.time_ns + event.duration_ns - limit_ns;
		event.duration_ns -= over_ns;
		clip_event(clipper, event);
	}
	return over_ns;
}

static void open_window(struct clipper *clipper, uint64_t stall_left_ns)
{
	uint64_t from_ns = clipper->window.from_ns, length_ns = clipper->window.to_ns - from_ns;

	clipper->wanted.count = 0;
	VECTOR_FOR_EACH(enter, &clipper->open) {
		enter->earlier_ns += ran_until(clipper, enter, from_ns);
		enter->time_ns = from_ns;
		enter->resumed = true;
		enter->duration_ns = clipper->stalled_ns;
		VECTOR_PUSH(&clipper->wanted, *enter)->duration_ns = 0;
	}
	if (stall_left_ns > length_ns)
		stall_left_ns = length_ns;
	if (stall_left_ns)
		clip_event(clipper, (struct event){ .type = EVENT_STALL,
						    .time_ns = from_ns,
						    .duration_ns = stall_left_ns });
}

static struct events clip(const struct model *model, struct time_window window)
{
	struct clipper clipper = { .window = window };
	uint64_t end_ns = call_encoder_time(model->thread->encoder);
	size_t next = 0;

	if (window.from_ns > end_ns)
		return clipper.wanted;
	open_window(&clipper, clip_until(&clipper, &model->events, &next, window.from_ns));
	clip_until(&clipper, &model->events, &next, window.to_ns);
	while (clipper.open.count)
		clip_event(
			&clipper,
			(struct event){ .type = EVENT_EXIT,
					.how = EXIT_UNFINISHED,
					.time_ns = end_ns < window.to_ns ? end_ns : window.to_ns });
	VECTOR_DEINIT(&clipper.open);
	return clipper.wanted;
}

static bool same_event(const struct event *a, const struct event *b)
{
	return a->type == b->type && a->time_ns == b->time_ns && a->function == b->function &&
	       a->depth == b->depth && a->how == b->how && a->resumed == b->resumed &&
	       a->duration_ns == b->duration_ns && a->earlier_ns == b->earlier_ns;
}

static void expect_window(const struct model *model, struct trace *trace, struct time_window window)
{
	struct events wanted = clip(model, window);
	struct event_stream *stream = thread_stream_create(trace, 0, window, NULL);
	const struct event *events;
	size_t done = 0;

	for (size_t count; (count = stream->next(stream, &events));)
		for (size_t i = 0; i < count; i++, done++)
			assert_true(done < wanted.count &&
				    same_event(&events[i], &wanted.items[done]));
	assert_int_equal(done, wanted.count);
	assert_int_equal(trace->storage->stream_memory, 0);
	event_stream_destroy(stream);
	VECTOR_DEINIT(&wanted);
}

// On an event, or right beside one.
static uint64_t random_time(struct model *model)
{
	size_t event = random_below(&model->random, model->events.count);
	uint64_t time_ns = model->events.items[event].time_ns + random_below(&model->random, 3);

	return time_ns - (time_ns > 0);
}

static void expect_model(struct model *model, int windows)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&model->builder);

	expect_window(model, trace, WHOLE_TRACE);
	for (int i = 0; i < windows; i++) {
		uint64_t a = random_time(model), b = i % 2 ? random_time(model) : a;

		expect_window(model, trace,
			      (struct time_window){ a < b ? a : b, (a < b ? b : a) + 1 });
	}
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
}

static void every_window_is_the_clipped_whole(void **state)
{
	for (uint64_t seed = 0; seed < 120; seed++) {
		CLEANUP(model_deinit) struct model model;

		model_init(&model, seed, NEAR_FUNCTIONS);
		add_waves(&model, 1 + random_below(&model.random, 3000), 1 + seed);
		expect_model(&model, 20);
	}
}

static void full_chunks_and_far_functions(void **state)
{
	CLEANUP(model_deinit) struct model model;

	model_init(&model, 1, CALL_DIRECT_FUNCTIONS + NEAR_FUNCTIONS / 2);
	add_waves(&model, 400000, UINT64_MAX);
	expect_model(&model, 6);
}

static void the_index_comes_in_parts(void **state)
{
	CLEANUP(model_deinit) struct model model;

	model_init(&model, 2, NEAR_FUNCTIONS);
	add_waves(&model, 10000, 1);
	expect_model(&model, 20);
}

static void add_run(struct model *model, enum event_type type, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		model->thread->time_ns += 3;
		add(model, (struct event){ .type = type });
	}
}

static void a_million_frames_are_not_listed_in_every_chunk(void **state)
{
	CLEANUP(model_deinit) struct model model;
	uint64_t listed = 0;

	model_init(&model, 3, NEAR_FUNCTIONS);
	add_run(&model, EVENT_ENTER, 1000000);
	for (int i = 0; i < 1000; i++) {
		add_run(&model, i % 2 ? EVENT_EXIT : EVENT_ENTER, 10);
		trace_writer_flush(model.builder.writer);
	}
	add_run(&model, EVENT_EXIT, 1000000);
	expect_model(&model, 1);

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&model.builder);

	VECTOR_FOR_EACH(chunk, &trace->storage->chunks)
		listed += chunk->header.depth_before - chunk->header.kept;
	assert_in_range(listed, 900000, 4000000);
}

static void add_calls(struct built_thread *thread, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		built_thread_enter(thread, 0);
		thread->time_ns += 7;
		built_thread_exit(thread, EXIT_RETURN);
	}
}

static uint64_t peak_stream_memory(struct trace *trace)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *all = all_threads_stream(trace, WHOLE_TRACE);
	const struct event *events;
	uint64_t peak = 0;

	while (all->next(all, &events))
		if (trace->storage->stream_memory > peak)
			peak = trace->storage->stream_memory;
	return peak;
}

static void short_threads_are_cheap(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_function(&builder, "f");
	for (int32_t tid = 0; tid < 2000; tid++) {
		trace_builder_switch(&builder, 1, tid)->time_ns = 1000 * (uint64_t)tid;
		add_calls(builder.thread, 100);
	}

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);

	assert_int_equal(trace->totals.calls, 200000);
	assert_in_range(trace->file_size, 1, 2000 * 256);
	assert_in_range(peak_stream_memory(trace), 1, 4096);
	assert_ok(check_trace(trace));
}

static void busy_threads_share_their_memory(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_function(&builder, "f");
	for (int32_t tid = 0; tid < 50; tid++)
		add_calls(trace_builder_switch(&builder, 1, tid), 66000);

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);

	assert_int_equal(trace->totals.calls, 50 * 66000);
	// With full chunks for all, it would be 19 MB.
	assert_in_range(peak_stream_memory(trace), 1, 9000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_window_is_the_clipped_whole),
		cmocka_unit_test(full_chunks_and_far_functions),
		cmocka_unit_test(the_index_comes_in_parts),
		cmocka_unit_test(a_million_frames_are_not_listed_in_every_chunk),
		cmocka_unit_test(short_threads_are_cheap),
		cmocka_unit_test(busy_threads_share_their_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
