// The kernel's events among calls: their order, the writer's limits, and the filters.
#include "analysis/selection.h"
#include "base/memory.h"
#include "trace/write/kernel_writer.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

static void expect_trace(struct trace *trace, struct selection selection, const char *wanted)
{
	if (!selection.window.to_ns)
		selection.window.to_ns = UINT64_MAX;

	AUTO_FREE char *found = describe_stream(
		trace, selection_stream_create(trace, &selection, ORDER_BY_TIME, NULL));

	assert_string_equal(found, wanted);
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
}

static void expect(const char *script, struct selection selection, const char *wanted)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(script);

	expect_trace(trace, selection, wanted);
}

#define ALL ((struct selection){ 0 })
#define NAMES(name)                                                                                \
	{                                                                                          \
		(const char *[]){ name }, 1                                                        \
	}

static void ties_keep_events_inside_their_call(void **state)
{
	expect("fork:1 running f( read[ blocked +5 ]=1 ) g( exit_group[ ]=? exit:0", ALL,
	       "@0 fork:1 f( sys:0=1/5 running blocked @5 )=5 g( sys:231=0/0 )unfinished=0 exit:0");
}

static void an_open_call_lasts_until_the_kernel_last_saw_its_thread(void **state)
{
	expect("f( +10 read[ +90 ]=?", ALL, "@0 f( @10 sys:0=0/90 @100 )unfinished=100");
	expect("f( +10 read[ +1 blocked +89 ]=?", (struct selection){ .window = { 40, 60 } },
	       "@40 f~40( ~sys:0=0/20~ blocked @60 )unfinished=20");
}

static void times_that_go_back_are_clamped(void **state)
{
	expect("@100 read[ +50 ] | @120 write[ +40 ] @90 close[ +5 ] @70 blocked @60 running "
	       "@18446744073709551615 runnable @0",
	       ALL, "@70 blocked running runnable @100 sys:0=0/50 @150 sys:1=0/10 @160 sys:3=0/0");
}

static void many_threads_do_not_wait_for_a_flush(void **state)
{
	enum {
		THREADS = 30000,
	};
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	for (int32_t tid = 0; tid < THREADS; tid++) {
		uint32_t thread = trace_writer_add_thread(builder.writer,
							  &(struct trace_thread){ 1, tid, "" });

		trace_writer_add_syscall(builder.writer, thread, tid, 1, &(struct syscall){ 0 });
	}
	assert_true(trace_writer_size(builder.writer) > THREADS * CHUNK_HEADER_SIZE / 2);

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);

	assert_ok(check_trace(trace));
	assert_int_equal(trace->totals.syscalls, THREADS);
}

static void a_loop_of_system_calls_takes_few_bytes(void **state)
{
	enum {
		CALLS = 100000,
	};
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	uint64_t random = 1;

	trace_builder_init(&builder);
	trace_builder_switch(&builder, 1, 1);
	for (uint64_t i = 0; i < CALLS; i++)
		trace_writer_add_syscall(
			builder.writer, 0, i * 1000, 300 + random_below(&random, 64),
			&(struct syscall){ i % 2, .arguments = { 3, 0x7ffd12345678, 512 },
					   .result = 512 });

	CLEANUP(buffer_deinit) struct buffer file = trace_builder_bytes(&builder);

	assert_true(file.size < (size_t)4 * CALLS);
}

#define TREE                                                                                       \
	"close[ +1 ] +1 a( +1 read[ +1 blocked +20 woken:7/other +1 running +1 ] +1 b( +1 "        \
	"custom:c +1 "                                                                             \
	"write[ +1 runnable +1 running +1 ] +1 ) +1 )"

static void subtrees_take_their_system_calls_along(void **state)
{
	expect(TREE, (struct selection){ .included = NAMES("b") },
	       "@4 blocked @24 woken:7/other @25 running @27 b( @28 custom:c @29 sys:1=0/3 @30 "
	       "runnable @31 running @33 )=6");
	expect(TREE, (struct selection){ .excluded = NAMES("b") },
	       "@0 sys:3=0/1 @2 a( @3 sys:0=0/23 @4 blocked @24 woken:7/other @25 running @30 "
	       "runnable @31 running @34 )=32");
	expect(TREE, (struct selection){ .max_depth = 1 },
	       "@0 sys:3=0/1 @2 a( @4 blocked @24 woken:7/other @25 running @30 runnable @31 "
	       "running @34 )=32");
}

static void a_system_call_is_judged_by_its_whole_length(void **state)
{
	expect(TREE, (struct selection){ .least_ns = 23 },
	       "@2 a( @3 sys:0=0/23 @4 blocked @24 woken:7/other @25 running @30 runnable @31 "
	       "running @34 )=32");
	expect(TREE, (struct selection){ .least_ns = 23, .window = { 10, 12 } },
	       "@10 a~8( ~sys:0=0/2~ blocked @12 )unfinished=2");
}

static void held_states_outlive_their_chunks(void **state)
{
	expect("f( +1 woken:7/one | +1 woken:8/two | +1 blocked:3 | +50 ) +1 g( +1 woken:9/three | "
	       "+1 running +1 )",
	       (struct selection){ .least_ns = 50 },
	       "@0 f( @1 woken:7/one @2 woken:8/two @3 blocked:3 @53 )=53 @55 woken:9/three @56 "
	       "running");
}

static void a_state_inside_a_stall_proves_no_call_long(void **state)
{
	expect("f( +1 stall:100 @5 blocked @100 running @103 )",
	       (struct selection){ .least_ns = 50 }, "@1 stall:100 @5 blocked @100 running");
}

// It was written by the first release of format 1.2. Never write it again.
static void the_golden_file_reads_as_it_did(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	assert_ok(trace_open(TESTS_FOLDER "/golden/v1.2-kernel.weft", &trace));
	expect_trace(trace, (struct selection){ .window = { 0, 2000 } },
		     "@1 running:1 @10 main( @20 sys:257=3/30 @60 sys:0=64/440 @70 blocked @400 "
		     "woken:101 "
		     "@410 running:2 @510 custom:opened @520 sys:5=-14/5 @600 )=590 "
		     "thread:101 @700 woken:timer @710 woken:interrupt @720 woken:9/kworker");
	assert_int_equal(trace->minor_version, 2);
	assert_int_equal(trace->totals.syscalls, 43);
	assert_int_equal(trace->captures.truncated, 1);
	assert_int_equal(trace->captures.unreadable, 1);

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		thread_stream_create(trace, 1, (struct time_window){ 2390, 2400 }, NULL);
	const struct event *last;
	struct capture data;

	assert_int_equal(stream->next(stream, &last), 1);
	assert_memory_equal(last->syscall->arguments, ((uint64_t[]){ 1, 0x7000, 40, 0, 0, 0 }),
			    sizeof(last->syscall->arguments));
	assert_true(captures_find(last->syscall->captures, SLOT_INPUT + 1, &data));
	assert_memory_equal(data.bytes, "line", data.size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ties_keep_events_inside_their_call),
		cmocka_unit_test(an_open_call_lasts_until_the_kernel_last_saw_its_thread),
		cmocka_unit_test(times_that_go_back_are_clamped),
		cmocka_unit_test(many_threads_do_not_wait_for_a_flush),
		cmocka_unit_test(a_loop_of_system_calls_takes_few_bytes),
		cmocka_unit_test(subtrees_take_their_system_calls_along),
		cmocka_unit_test(a_system_call_is_judged_by_its_whole_length),
		cmocka_unit_test(held_states_outlive_their_chunks),
		cmocka_unit_test(a_state_inside_a_stall_proves_no_call_long),
		cmocka_unit_test(the_golden_file_reads_as_it_did),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
