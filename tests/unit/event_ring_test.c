// A snapshot must read as the same window of a trace that kept everything.
#include "trace/write/event_ring.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/write/ring_snapshot.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

enum {
	THREADS = 4,
	SNAPSHOTS = 5,
};

static void ring_builder_init(struct trace_builder *builder, uint64_t size)
{
	*builder = (struct trace_builder){ .fd = memory_file() };
	builder->writer = trace_writer_create_ring(builder->fd, &(struct trace_header){ 0 }, size);
}

// Destroys the snapshot.
static struct trace *open_snapshot(struct ring_snapshot *snapshot)
{
	AUTO_CLOSE int fd = memory_file();
	struct trace *trace;
	uint64_t size;

	assert_ok(ring_snapshot_write(snapshot, fd, &size));
	ring_snapshot_destroy(snapshot);

	CLEANUP(buffer_deinit) struct buffer file = file_bytes(fd);

	assert_int_equal(size, file.size);
	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
	return trace;
}

struct model {
	struct trace_builder whole, ring;
	uint64_t random, now_ns;
};

PRINTF_LIKE(2, 3) static void run(struct model *model, const char *format, ...)
{
	AUTO_FREE char *script = FORMAT_ARGUMENTS(format);

	trace_builder_run(&model->whole, script);
	trace_builder_run(&model->ring, script);
}

static void add_call_event(struct model *model, uint64_t choice, unsigned number)
{
	size_t depth = model->whole.thread->stack.count;

	if (choice < 3)
		run(model, "+1 f%u~%u(", number, number % 3 * 7);
	else if (depth == 0 || (choice < 36 && depth < 150))
		run(model, "+1 f%u(", number);
	else
		run(model, choice % 8 ? ")" : ")tail");
	if (choice % 10 == 5) {
		built_thread_attach_sample(model->whole.thread, number, false);
		built_thread_attach_sample(model->ring.thread, number, false);
	}
}

// Each thread is much quieter than the one before.
static void add_event(struct model *model)
{
	static const char *const states[] = { "running", "runnable:1", "blocked:2", "woken:timer" };
	uint64_t *random = &model->random, choice = random_below(random, 100);
	unsigned number = (unsigned)random_below(random, 9), index = 0;

	while (index < THREADS - 1 && random_below(random, 8) == 0)
		index++;
	model->now_ns += random_below(random, 2000) ? random_below(random, 300) : 5000000000;
	run(model, "thread:%u", FIRST_TID + index);
	run(model, "@%" PRIu64, larger(model->now_ns, model->whole.thread->time_ns));
	if (choice < 70)
		add_call_event(model, choice, number);
	else if (choice < 75)
		run(model, "stall:%u", 1 + number * number * 9);
	else if (choice < 82)
		run(model, "read,%u,\"x\"[ +%u ]=%u", number, 1 + number * number * 9, number);
	else if (choice < 90)
		run(model, "%s", states[number % ARRAY_LENGTH(states)]);
	else if (choice < 93)
		run(model, "woken:%u", FIRST_TID + number % THREADS);
	else if (choice < 96)
		run(model, "mark:\"%u\"", number);
	else if (choice < 98)
		run(model, "signal:%u", number + 1);
	else if (number < 3)
		run(model, "|");
}

struct fact {
	uint64_t time_ns, duration_ns, earlier_ns, detail, depth;
	bool is_cut;
};

struct facts {
	VECTOR(struct fact) by_type[EVENT_MARK + 1];
};

static uint64_t detail_of(const struct trace *trace, const struct event *event)
{
	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_EXIT:
		return event->function << 8 | event->how << 3 | event->resumed << 2 |
		       event->in_progress << 1 | event->has_values;
	case EVENT_SYSCALL:
		return event->syscall->arguments[0] << 1 |
		       (event->resumed || event->syscall->flags & SYSCALL_BEGAN_EARLIER);
	case EVENT_SCHED:
		return event->sched->state | event->sched->cpu << 4 |
		       event->sched->waker_kind << 8 |
		       (event->sched->waker_thread == NO_THREAD
				? 0
				: trace->threads.items[event->sched->waker_thread].tid << 12);
	case EVENT_MARK:
		return (uint64_t)event->mark->text[0];
	case EVENT_PROCESS:
		return (uint64_t)event->process->signal;
	default:
		return 0;
	}
}

// Returns false if the trace lacks the thread.
static bool gather(struct facts *facts, struct trace *trace, int32_t tid, struct time_window window)
{
	uint32_t thread = 0;

	while (thread < trace->threads.count && trace->threads.items[thread].tid != tid)
		thread++;
	if (thread == trace->threads.count)
		return false;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(trace, thread, window, NULL);
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			bool is_call = event->type <= EVENT_EXIT;
			uint64_t end_ns = event->time_ns + (is_call ? 0 : event->duration_ns);

			VECTOR_PUSH(&facts->by_type[event->type],
				    (struct fact){
					    event->time_ns, event->duration_ns,
					    is_call && !event->in_progress ? event->earlier_ns : 0,
					    detail_of(trace, event), is_call ? event->depth : 0,
					    end_ns == window.to_ns });
		}
	}
	return true;
}

static void facts_deinit(struct facts *facts)
{
	for (size_t type = 0; type < ARRAY_LENGTH(facts->by_type); type++)
		VECTOR_DEINIT(&facts->by_type[type]);
}

// A window closes what is open a nanosecond after its last moment, and a snapshot at that moment.
static void expect_same(const struct fact *found, const struct fact *wanted)
{
	assert_in_range(wanted->time_ns - found->time_ns, 0, wanted->is_cut);
	assert_in_range(wanted->duration_ns - found->duration_ns, 0, wanted->is_cut);
	// 0 would mean that the start is unknown, so a call that has only stalled gets 1.
	assert_in_range(found->earlier_ns - wanted->earlier_ns, 0, 1);
	assert_int_equal(found->detail, wanted->detail);
	assert_int_equal(found->depth, wanted->depth);
}

static void expect_window(struct trace *snapshot, struct trace *whole, uint64_t from_ns)
{
	for (int32_t tid = FIRST_TID; tid < FIRST_TID + THREADS; tid++) {
		const struct time_window window = { from_ns, snapshot->duration_ns + 1 };
		CLEANUP(facts_deinit) struct facts found = { 0 };
		CLEANUP(facts_deinit) struct facts wanted = { 0 };
		bool is_listed = gather(&found, snapshot, tid, window);

		gather(&wanted, whole, tid, window);
		for (size_t type = 0; type < ARRAY_LENGTH(found.by_type); type++) {
			size_t count = found.by_type[type].count;

			// In a snapshot, a state ends with its thread's last event.
			if (type == EVENT_SCHED && count == 0 && wanted.by_type[type].count == 1 &&
			    (!is_listed || from_ns > snapshot->beginning_ns))
				continue;
			assert_int_equal(count, wanted.by_type[type].count);
			for (size_t i = 0; i < count && i < wanted.by_type[type].count; i++)
				expect_same(&found.by_type[type].items[i],
					    &wanted.by_type[type].items[i]);
		}
	}
}

static void record_for_a_while(struct model *model, struct event_ring *ring)
{
	for (uint64_t left = random_below(&model->random, 1500); left; left--) {
		add_event(model);
		event_ring_trim(ring, model->now_ns);
	}
}

// Returns how many of the snapshots lack the start.
static unsigned check_seed(uint64_t seed)
{
	struct model model = { .random = seed };
	struct ring_snapshot *snapshots[SNAPSHOTS];
	unsigned wrapped = 0;

	trace_builder_init(&model.whole);
	ring_builder_init(&model.ring, 500 + random_below(&model.random, 8000));
	for (unsigned index = 0; index < THREADS; index++)
		run(&model, "thread:%u", FIRST_TID + index);
	for (size_t i = 0; i < SNAPSHOTS; i++) {
		record_for_a_while(&model, trace_writer_ring(model.ring.writer));
		snapshots[i] = ring_snapshot_create(
			model.ring.writer,
			model.now_ns - smaller(model.now_ns, random_below(&model.random, 3000)));
		model.now_ns++;
	}
	for (unsigned index = 0; index < THREADS; index++)
		run(&model, "thread:%u @%" PRIu64 " f0( ) running", FIRST_TID + index,
		    model.now_ns + 1000000);

	AUTO_DESTROY(trace) struct trace *whole = trace_builder_open(&model.whole);

	// The ring has moved on since they were taken.
	for (size_t i = 0; i < SNAPSHOTS; i++) {
		uint64_t from_ns = ring_snapshot_start_ns(snapshots[i]);
		AUTO_DESTROY(trace) struct trace *snapshot = open_snapshot(snapshots[i]);

		assert_int_equal(snapshot->beginning_ns, from_ns);
		assert_int_equal(snapshot->totals.gaps, 0);
		expect_window(snapshot, whole, from_ns);
		expect_window(
			snapshot, whole,
			from_ns + random_below(&model.random, snapshot->duration_ns - from_ns + 1));
		wrapped += from_ns > 0;
	}
	trace_builder_deinit(&model.whole);
	trace_builder_deinit(&model.ring);
	return wrapped;
}

static void a_snapshot_is_a_window_of_the_whole(void **state)
{
	unsigned wrapped = 0;

	for (uint64_t seed = 0; seed < 120; seed++)
		wrapped += check_seed(seed);
	assert_in_range(wrapped, 300, 120 * SNAPSHOTS - 1);
}

// Drops all that the builder has written.
static void overrun(struct trace_builder *builder)
{
	trace_writer_flush(builder->writer);
	event_ring_trim(trace_writer_ring(builder->writer), UINT64_MAX);
}

static void expect_snapshot(struct trace_builder *builder, uint64_t end_ns, const char *wanted)
{
	AUTO_DESTROY(trace)
	struct trace *trace = open_snapshot(ring_snapshot_create(builder->writer, end_ns));
	AUTO_FREE char *found = describe_stream(trace, all_threads_stream(trace, WHOLE_TRACE));

	assert_string_equal(found, wanted);
}

static void a_call_keeps_its_duration_after_its_entry_is_dropped(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	ring_builder_init(&builder, 1);
	trace_builder_run(&builder, "@10 main( @20 slow( @30 stall:5 @99 f( )");
	overrun(&builder);
	trace_builder_run(&builder, "@200 )");
	expect_snapshot(&builder, 300, "@100 main~85( slow~75( @200 )=100 @300 )unfinished=200");
}

static void a_sleeping_thread_shows_where_it_sleeps(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	ring_builder_init(&builder, 1);
	trace_builder_run(&builder, "@10 wait( @19 blocked");
	event_ring_note_blocked(trace_writer_ring(builder.writer), 0, 15,
				&(struct syscall){ .number = 202 });
	overrun(&builder);
	expect_snapshot(&builder, 50, "@20 wait~10( sys:202=0/30 blocked @50 )unfinished=30");
	trace_builder_run(&builder, "@15 202[ @60 ]=0 )");
	expect_snapshot(&builder, 70, "@20 wait~10( sys:202=0/40 blocked @60 )=40");
}

static void a_state_does_not_outlive_a_dropped_gap(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	ring_builder_init(&builder, 1);
	trace_builder_run(&builder, "@10 wait( blocked @19 gap:?");
	overrun(&builder);
	expect_snapshot(&builder, 50, "@20 wait~10( @50 )unfinished=30");
}

static void open_calls_end_with_their_process(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	ring_builder_init(&builder, 1 << 20);
	trace_builder_run(&builder, "@10 main( @30 killed:11");
	expect_snapshot(&builder, 90, "@10 main( @30 )unfinished=20 killed:11");
}

static void what_may_cause_a_snapshot_is_not_trimmed(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	ring_builder_init(&builder, 1);
	trace_builder_run(&builder, "@10 f( ) | @20 g( @30 ) |");
	event_ring_trim(trace_writer_ring(builder.writer), 30);
	expect_snapshot(&builder, 40, "@20 g( @30 )=10");
}

static void gaps_and_remarks_are_bounded_and_counted(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	ring_builder_init(&builder, 1);
	for (int i = 0; i < 1000; i++) {
		AUTO_FREE char *remark = xasprintf("remark %d", i);

		trace_writer_add_remark(builder.writer, remark);
		trace_writer_add_remark(builder.writer, "again");
		trace_builder_run(&builder, "+1 gap:3");
	}
	overrun(&builder);
	trace_builder_run(&builder, "+5 gap:7");

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);

	assert_int_equal(trace->totals.lost, 7);
	assert_int_equal(trace->remarks.count, 258);
	assert_string_equal(trace->remarks.items[0], "remark 0");
	assert_string_equal(trace->remarks.items[255], "remark 999");
	assert_string_equal(trace->remarks.items[256], "the ring had no room for 745 more remarks");
	assert_string_equal(trace->remarks.items[257], "the recording had gaps before this trace "
						       "begins (1,000); the last: scripted");
}

static void a_stack_deeper_than_a_chunk_is_resumed(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	ring_builder_init(&builder, 1);
	trace_builder_run(&builder, "f(");
	while (builder.thread->stack.count <= CHUNK_OPS_MAX)
		built_thread_enter(builder.thread, 0);
	overrun(&builder);

	AUTO_DESTROY(trace)
	struct trace *trace = open_snapshot(ring_snapshot_create(builder.writer, 9));

	assert_int_equal(trace->totals.events, 2 * (CHUNK_OPS_MAX + 1));
}

static void a_shared_queue_outlasts_its_original(void **state)
{
	struct block_queue queue = { 0 };
	uint64_t random = 1, first = 0, next = 0;

	for (int round = 0; round < 200; round++) {
		// Multiples of this end on a block's edge now and then.
		uint64_t unit = round < 100 ? 1024 : 777, number;

		for (uint64_t left = random_below(&random, 12) * unit; left; left--, next++)
			block_queue_put(&queue, &next, sizeof(next));

		struct block_queue copy = block_queue_share(&queue);
		uint64_t dropped = smaller(random_below(&random, 13) * unit, next - first);

		block_queue_drop(&queue, dropped * sizeof(next));
		for (uint64_t wanted = first; wanted < next; wanted++) {
			block_queue_peek(&copy, &number, sizeof(number));
			block_queue_drop(&copy, sizeof(number));
			assert_int_equal(number, wanted);
		}
		assert_int_equal(block_queue_size(&copy), 0);
		block_queue_deinit(&copy);
		first += dropped;
	}
	block_queue_deinit(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_snapshot_is_a_window_of_the_whole),
		cmocka_unit_test(a_call_keeps_its_duration_after_its_entry_is_dropped),
		cmocka_unit_test(a_sleeping_thread_shows_where_it_sleeps),
		cmocka_unit_test(a_state_does_not_outlive_a_dropped_gap),
		cmocka_unit_test(open_calls_end_with_their_process),
		cmocka_unit_test(what_may_cause_a_snapshot_is_not_trimmed),
		cmocka_unit_test(gaps_and_remarks_are_bounded_and_counted),
		cmocka_unit_test(a_stack_deeper_than_a_chunk_is_resumed),
		cmocka_unit_test(a_shared_queue_outlasts_its_original),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
