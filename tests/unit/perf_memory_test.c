// A session that gets SPE's bytes as they are made, as from a ring.
#include "perf/memory.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "memory/facts.h"
#include "trace/listener.h"
#include "trace/write/memory_writer.h"
#include "unit.h"

enum {
	PID = 100,
	RECORD_SIZE = 32,
};

struct seen {
	uint64_t time_ns;
	int32_t tid;
};

struct fixture {
	struct trace_listener listener;
	struct perf_events events;
	struct perf_session_setup setup;
	struct perf_session *session;
	int32_t tids[8];
	VECTOR(struct seen) seen;
	uint64_t gaps;
};

static void hear_thread(struct trace_listener *listener, uint32_t number,
			const struct trace_thread *thread)
{
	((struct fixture *)listener)->tids[number] = thread->tid;
}

static void hear_function(struct trace_listener *listener, uint32_t number,
			  const struct trace_function *function)
{
}

static void hear_event(struct trace_listener *listener, const struct event *event)
{
	struct fixture *fixture = (struct fixture *)listener;

	if (event->type == EVENT_MEMORY)
		VECTOR_PUSH(&fixture->seen,
			    (struct seen){ event->time_ns, fixture->tids[event->thread] });
}

static uint64_t time_of(void *context, uint64_t perf_ns)
{
	return perf_ns;
}

static uint32_t thread_of(void *context, const struct trace_thread *task, uint32_t known)
{
	const struct fixture *fixture = context;

	return known == NO_THREAD ? trace_writer_add_thread(fixture->setup.writer, task) : known;
}

static void add_gap(void *context, uint32_t thread, uint64_t time_ns, const struct gap *gap)
{
	((struct fixture *)context)->gaps++;
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = NEW(struct fixture);
	struct perf_session_setup *setup = &fixture->setup;

	fixture->listener = (struct trace_listener){ hear_thread, .function = hear_function,
						     .event = hear_event };
	setup->host =
		(struct perf_host){ fixture, time_of, .thread_of = thread_of, .add_gap = add_gap };
	setup->writer = trace_writer_create_live(&fixture->listener);
	setup->finder = code_finder_create(&(struct code_search){ 0 });
	setup->map = code_map_create(setup->finder);
	setup->catalog = code_catalog_create(setup->writer);
	setup->events = &fixture->events;
	setup->samples_memory = setup->omits_sched = setup->omits_processes = true;
	trace_writer_add_sampler(setup->writer, &(struct trace_sampler){ ROUTE_SPE, "", 0, 0, 64 });
	fixture->session = perf_session_create(setup);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	perf_session_destroy(fixture->session);
	code_catalog_destroy(fixture->setup.catalog);
	code_map_destroy(fixture->setup.map);
	code_finder_destroy(fixture->setup.finder);
	trace_writer_destroy(fixture->setup.writer);
	VECTOR_DEINIT(&fixture->seen);
	free(fixture);
	return 0;
}

static void put_load(struct buffer *bytes, uint64_t ticks, uint32_t context)
{
	buffer_put(bytes, (uint8_t[18]){ 0x49 }, 18);
	buffer_put_u8(bytes, 0x64);
	buffer_put_u32(bytes, context);
	buffer_put_u8(bytes, 0x71);
	buffer_put_u64(bytes, ticks);
}

static void add_load(struct perf_spe_stream *stream, uint64_t ticks, uint32_t context)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	put_load(&bytes, ticks, context);
	perf_spe_add(stream, bytes.bytes, bytes.size, 0);
}

static void take(struct fixture *fixture, uint32_t type, uint64_t time, int32_t tid)
{
	perf_session_take(fixture->session,
			  &(struct perf_record){ type, .pid = PID, .tid = tid, .time = time,
						 .task = { PID, tid, PID, PID } });
}

static void assert_last_seen(const struct fixture *fixture, size_t count, struct seen wanted)
{
	assert_int_equal(fixture->seen.count, count);
	assert_int_equal(fixture->seen.items[count - 1].time_ns, wanted.time_ns);
	assert_int_equal(fixture->seen.items[count - 1].tid, wanted.tid);
}

static void streams_merge_in_time_order_from_any_pieces(void **state)
{
	struct fixture *fixture = *state;
	struct perf_spe_stream *streams[5];
	uint64_t seed = 1, time = 1;

	for (int32_t cpu = 0; cpu < 5; cpu++)
		streams[cpu] =
			perf_session_add_spe(fixture->session, &(struct perf_spe_setup){ cpu, -1 });
	for (int round = 0; round < 200; round++) {
		for (uint64_t left = random_below(&seed, 12); left; left--) {
			CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
			struct perf_spe_stream *stream = streams[random_below(&seed, 5)];
			size_t cut = random_below(&seed, RECORD_SIZE);

			put_load(&bytes, time++, PID);
			perf_spe_add(stream, bytes.bytes, cut, 0);
			perf_spe_add(stream, bytes.bytes + cut, bytes.size - cut, 0);
		}
		perf_session_advance(fixture->session, random_below(&seed, time));
	}
	perf_session_finish(fixture->session);
	assert_int_equal(fixture->seen.count, time - 1);
	for (size_t i = 0; i < fixture->seen.count; i++)
		assert_int_equal(fixture->seen.items[i].time_ns, i + 1);
	assert_int_equal(fixture->gaps, 0);
}

static void late_bytes_keep_their_time_and_thread(void **state)
{
	struct fixture *fixture = *state;
	struct perf_spe_stream *stream = perf_session_add_spe(
		fixture->session, &(struct perf_spe_setup){ 0, -1, .ignores_context = true });

	for (uint64_t time = 100; time < 50000; time += 100)
		take(fixture, PERF_RECORD_SWITCH, time, PID + (int32_t)(time / 100 % 3));
	add_load(stream, 250, PID);
	perf_session_advance(fixture->session, 50000);
	assert_last_seen(fixture, 1, (struct seen){ 250, PID + 2 });
}

static void a_callers_access_takes_its_place_among_spes(void **state)
{
	struct fixture *fixture = *state;
	struct perf_spe_stream *stream =
		perf_session_add_spe(fixture->session, &(struct perf_spe_setup){ 0, -1 });
	struct memory_access access = EMPTY_ACCESS;

	add_load(stream, 10, PID);
	add_load(stream, 30, PID);
	perf_session_add_access(fixture->session, &(struct memory_task){ -1, PID + 1 }, 20,
				&access);
	assert_last_seen(fixture, 2, (struct seen){ 20, PID + 1 });
	take(fixture, PERF_RECORD_EXIT, 40, PID);
	assert_last_seen(fixture, 3, (struct seen){ 30, PID });

	// The id passes to a new thread, once the old one is freed.
	perf_session_forget_before(fixture->session, 50);
	add_load(stream, 60, PID);
	perf_session_finish(fixture->session);
	assert_last_seen(fixture, 4, (struct seen){ 60, PID });
}

static void bytes_cannot_wait_without_limit(void **state)
{
	struct fixture *fixture = *state;
	struct perf_spe_stream *stream =
		perf_session_add_spe(fixture->session, &(struct perf_spe_setup){ 0, -1 });
	AUTO_FREE void *padding = xcalloc(1, 1 << 20);

	add_load(stream, UINT64_C(1) << 50, PID);
	for (int i = 0; i < 63; i++)
		perf_spe_add(stream, padding, 1 << 20, 0);
	assert_int_equal(fixture->seen.count, 0);
	for (int i = 0; i < 70; i++)
		perf_spe_add(stream, padding, 1 << 20, 0);
	assert_int_equal(fixture->seen.count, 1);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(streams_merge_in_time_order_from_any_pieces),
		TEST(late_bytes_keep_their_time_and_thread),
		TEST(a_callers_access_takes_its_place_among_spes),
		TEST(bytes_cannot_wait_without_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
