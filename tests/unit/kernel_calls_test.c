// Kernel calls: their stream in the file, and how readers nest it inside the user's calls.
#include "trace/write/kernel_calls.h"

#include <inttypes.h>

#include "analysis/selection.h"
#include "base/memory.h"
#include "trace/event_values.h"
#include "trace/write/event_ring.h"
#include "trace/write/kernel_writer.h"
#include "trace/write/ring_snapshot.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

#define GOLDEN TESTS_FOLDER "/golden/v1.4-kernel-calls.weft"

static void expect_in(struct trace *trace, struct time_window window, const char *wanted)
{
	AUTO_FREE char *found = describe_stream(trace, all_threads_stream(trace, window));

	assert_string_equal(found, wanted);
	assert_ok(check_trace(trace));
}

static void expect_window(const char *script, struct time_window window, const char *wanted)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(script);

	expect_in(trace, window, wanted);
	assert_null(trace->damage);
}

static void expect(const char *script, const char *wanted)
{
	expect_window(script, WHOLE_TRACE, wanted);
}

static void calls_nest_in_the_user_call_after_its_system_call(void **state)
{
	expect("f( @10 write[ k:a( @20 k:b( k)untimed @30 k)=1 ]=1 @40 )",
	       "@0 f( @10 sys:1=1/20 a( @20 b( )untimed=0 @30 )=20 @40 )=40");
	expect("@5 k:a( | @9 k)=0 k) k:b(", "@5 a( @9 )=4 b( )unfinished=0");
}

static void a_skewed_clock_moves_the_nearer_edge(void **state)
{
	expect("@100 k:a( @130 f( @9000 k)=0 @9500 )", "@130 f( a( @9000 )=8870 @9500 )=9370");
	expect("f( @100 k:a( @200 k:b( @8970 ) @8990 k)=0 @9000 k)=0",
	       "@0 f( @100 a( @200 b( @8970 )=8770 )=8870 )=8970");
	expect("f( @100 k:a( @200 k:b( @250 k)=0 @300 k)=0 @400 )",
	       "@0 f( @100 a( @200 b( @250 )=50 @300 )=200 @400 )=400");
}

static void cut_calls_last_until_the_kernel_returns(void **state)
{
	expect("f( g( @10 k:a( @5000 )unfinished )unfinished exec:/x @9000 k)=0 @12000 h( )",
	       "@0 f( g( @10 a( @5000 exec:/x @9000 )=8990 )unfinished=9000 )unfinished=9000 "
	       "@12000 h( )=0");
}

static void user_calls_switch_out_a_call_whose_return_was_missed(void **state)
{
	expect("f( @10 k:a( @5000 g( @6000 ) @7000 ) @20000 k)unfinished gap:1",
	       "@0 f( @10 a( @5000 )switched=4990 g( @6000 )=1000 @7000 )=7000 "
	       "@20000 a~4990( )unfinished=0 gap:1");
}

static void stalls_are_left_out(void **state)
{
	expect("f( @10 stall:90 @20 k:a( @30 k)=0 @80 k:b( @110 k)=0 @2000 )",
	       "@0 f( @10 stall:90 @20 a( @30 )=0 @80 b( @110 )=10 @2000 )=1910");
	expect("f( @10 k:a( @3000 stall:100 @9000 k)=0 )",
	       "@0 f( @10 a( @3000 stall:100 @9000 )=8890 )=8900");
}

static void a_window_clips_them(void **state)
{
	expect_window("f( @10 write[ @20 k:a( | @30 k:b( @70 k)=0 | @80 k)=0 ] @5000 )",
		      (struct time_window){ 40, 75 },
		      "@40 f~40( ~sys:1=0/35~ a~20( b~10( @70 )=30 @75 )unfinished=35 "
		      ")unfinished=35");
}

static void a_bad_chunk_is_a_gap_inside_the_user_call(void **state)
{
	CLEANUP(buffer_deinit)
	struct buffer file =
		bytes_from_script("f( @10 k:a( | @20 k:a( @30 k)=0 | @40 k)=0 @5000 )");
	struct loose_chunks chunks = split_chunks(&file);
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	VECTOR_FOR_EACH(chunk, &chunks)
		if (chunk->header.kind == CHUNK_KERNEL_CALLS && chunk->header.first_ns == 20)
			chunk->payload[3] ^= 1;
	VECTOR_DEINIT(&chunks);
	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	expect_in(trace, WHOLE_TRACE,
		  "@0 f( @10 a( )unfinished=0 @20 gap:2 @40 a~30( )=0 @5000 )=5000");
	assert_non_null(trace->damage);
}

static void a_stream_goes_on_after_its_thread_was_ended(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_run(&builder, "@10 k:a(");
	trace_writer_end_kernel_thread(builder.writer, 0);
	trace_builder_run(&builder, "@20 k)=0");
	trace_writer_end_kernel_thread(builder.writer, 0);
	trace_builder_run(&builder, "@15 k:a( @30 k)=0");

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);

	expect_in(trace, WHOLE_TRACE, "@10 a( @20 )=10 a( @30 )=10");
	assert_null(trace->damage);
}

static void any_pause_keeps_its_length(void **state)
{
	expect("k:a( k)=0 +254 k:a( +255 k) +65534 k:a( +65535 k)=-1 +4294967295 k:a( +4294967296 "
	       "k)=0",
	       "@0 a( )=0 @254 a( @509 )=255 @66043 a( @131578 )=65535 @4295098873 a( @8590066169 "
	       ")=4294967296");
}

static void long_arguments_keep_their_place(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	CLEANUP(buffer_deinit) struct buffer arguments = { 0 };
	AUTO_FREE char *text = xasprintf("%0300d", 7);
	const struct event *events;

	trace_builder_init(&builder);
	trace_builder_run(&builder, "k:a( k)=0");
	values_pack(&arguments, 1, (struct value){ VALUE_TEXT, 1, text });
	trace_writer_enter_kernel(builder.writer, 0, 9, 0, (struct kernel_place){ 5, 6 },
				  &arguments);

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(trace, 0, WHOLE_TRACE, NULL);

	assert_int_equal(stream->next(stream, &events), 4);

	struct value_reader reader = values_open(events[2].values);

	assert_string_equal(values_read(&reader, 1).text, text);
	assert_int_equal(event_kernel_place(&events[2]).ip, 5);
	assert_int_equal(event_kernel_place(&events[3]).parent_ip, 6);
}

struct model {
	struct buffer script;
	uint64_t random, now_ns, user_ns;
	unsigned user_depth, kernel_depth;
	uint64_t user_calls, kernel_calls;
	bool overlaps; // user calls fall anywhere, even inside kernel calls
};

PRINTF_LIKE(2, 3) static void say(struct model *model, const char *format, ...)
{
	AUTO_FREE char *words = FORMAT_ARGUMENTS(format);

	buffer_put_text(&model->script, words);
	buffer_put_text(&model->script, " ");
}

static void add_user_event(struct model *model, uint64_t choice)
{
	if (model->now_ns < model->user_ns || (model->kernel_depth && !model->overlaps))
		return;
	if (choice < 3) {
		say(model, "stall:700");
		model->user_ns = model->now_ns + 700;
	} else if (choice < 22 || model->user_depth == 0) {
		say(model, "f%" PRIu64 "(", choice % 3);
		model->user_depth++;
		model->user_calls++;
	} else {
		say(model, choice < 25 ? ")unfinished" : ")");
		model->user_depth--;
	}
}

static void add_event(struct model *model)
{
	uint64_t choice = random_below(&model->random, 100);

	model->now_ns += random_below(&model->random, choice % 2 ? 3000 : 40) + !model->overlaps;
	say(model, "@%" PRIu64, model->now_ns);
	if (choice < 40) {
		add_user_event(model, choice);
	} else if (choice == 40) {
		say(model, "|");
	} else if (choice < 62 || model->kernel_depth == 0) {
		say(model, "k:k%" PRIu64 ",%" PRIu64 "(", choice % 3, choice % 3);
		model->kernel_depth++;
		model->kernel_calls++;
	} else {
		say(model, "k)=%" PRIu64, choice);
		model->kernel_depth--;
	}
}

static char *random_script(struct model *model)
{
	for (int i = 0; i < 1500; i++)
		add_event(model);
	buffer_put_u8(&model->script, '\0');
	return (char *)model->script.bytes;
}

static void check_place(const struct trace *trace, const struct event *event, bool is_known)
{
	struct kernel_place place = event_kernel_place(event);

	assert_int_equal(event->in_kernel, trace_function_is_kernel(trace, event->function));
	if (!event->in_kernel || (!is_known && !place.ip))
		return;
	assert_int_equal(place.ip, trace->functions.items[event->function].address);
	assert_int_equal(place.parent_ip, SCRIPTED_PARENT_IP);
}

// No call is shorter than its callees, and no user call is inside a kernel call.
static void check_nesting(struct trace *trace, struct selection selection)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, &selection, ORDER_BY_TIME, NULL);
	uint64_t callees_ns[1024] = { 0 };
	unsigned kernel_depth = 0;
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (event->type == EVENT_STALL || event->type == EVENT_SYSCALL)
				continue;
			check_place(trace, event, selection.window.from_ns == 0);
			assert_true(event->in_kernel || kernel_depth == 0);
			if (event->type == EVENT_ENTER) {
				callees_ns[event->depth + 1] = 0;
				kernel_depth += event->in_kernel;
				continue;
			}
			callees_ns[event->depth] += event->duration_ns;
			if (event->type == EVENT_EXIT) {
				assert_true(callees_ns[event->depth + 1] <= event->duration_ns);
				kernel_depth -= event->in_kernel;
			}
		}
	}
}

static void any_two_streams_nest(void **state)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct model model = { .random = seed, .overlaps = true };
		AUTO_FREE char *script = random_script(&model);
		AUTO_DESTROY(trace) struct trace *trace = trace_from_script(script);
		uint64_t from_ns = random_below(&model.random, model.now_ns);
		struct time_window window = { from_ns,
					      from_ns + 1 + random_below(&model.random, 90000) };

		assert_ok(check_trace(trace));
		assert_null(trace->damage);
		assert_int_equal(trace->totals.kernel_calls, model.kernel_calls);
		assert_int_equal(trace->totals.calls, model.kernel_calls + model.user_calls);
		assert_ok(check_window(trace, window, &(struct trace_totals){ 0 }));
		check_nesting(trace, (struct selection){ WHOLE_TRACE });
		check_nesting(trace, (struct selection){ window });
		check_nesting(trace, (struct selection){ WHOLE_TRACE, .least_ns = 2000,
							 .fold_leaves = true });
	}
}

static struct trace *snapshot_of(const char *script, uint64_t end_ns)
{
	CLEANUP(trace_builder_deinit) struct trace_builder ring = { .fd = memory_file() };
	AUTO_CLOSE int fd = memory_file();
	struct trace *trace;
	uint64_t size;

	ring.writer = trace_writer_create_ring(ring.fd, &(struct trace_header){ 0 }, 8192);
	trace_builder_run(&ring, script);
	trace_writer_flush(ring.writer);
	event_ring_trim(trace_writer_ring(ring.writer), UINT64_MAX);

	AUTO_DESTROY(ring_snapshot)
	struct ring_snapshot *snapshot = ring_snapshot_create(ring.writer, end_ns);

	assert_ok(ring_snapshot_write(snapshot, fd, &size));

	CLEANUP(buffer_deinit) struct buffer file = file_bytes(fd);

	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	return trace;
}

static void a_snapshot_reads_as_a_window_of_the_whole(void **state)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct model model = { .random = seed };
		AUTO_FREE char *script = random_script(&model);
		AUTO_DESTROY(trace) struct trace *whole = trace_from_script(script);
		AUTO_DESTROY(trace) struct trace *kept = snapshot_of(script, model.now_ns - 5000);
		struct time_window window = { kept->beginning_ns + 1, model.now_ns - 5000 };
		AUTO_FREE char *wanted = describe_stream(whole, all_threads_stream(whole, window));

		assert_true(kept->beginning_ns > 0 && kept->totals.kernel_calls > 20);
		expect_in(kept, window, wanted);
		assert_null(kept->damage);
		assert_int_equal(kept->kernel_symbols.count, 1);
		check_nesting(kept, (struct selection){ window });
	}
}

// It was written by the first release of format 1.4. Never write it again.
static void the_golden_file_reads_as_it_did(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	assert_ok(trace_open(GOLDEN, &trace));
	expect_in(trace, WHOLE_TRACE,
		  "@0 main( @10 sys:1=5/50 @20 vfs_write( @30 find_block( @40 )=10 @45 point( "
		  ")untimed=0 @50 )=30 @3000 )=3000 thread:0 @4000 tick( @4300 )=300 @90000 tick( "
		  ")=0");
	assert_null(trace->damage);
	assert_int_equal(trace->minor_version, 4);
	assert_int_equal(trace->totals.kernel_calls, 5);
	assert_true(thread_is_interrupt(&trace->threads.items[1]));
	assert_int_equal(trace->functions.items[2].signature->fields->kind, VALUE_POINTER_OR_ERROR);
	assert_string_equal(trace_find_kernel_symbol(trace, SCRIPTED_PARENT_IP)->name,
			    "ksys_write");
	assert_null(trace_find_kernel_symbol(trace, SCRIPTED_KERNEL_BASE - 1));
	assert_null(trace_find_kernel_symbol(trace, SCRIPTED_KERNEL_BASE + 0x100));
	check_nesting(trace, (struct selection){ WHOLE_TRACE });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_nest_in_the_user_call_after_its_system_call),
		cmocka_unit_test(a_skewed_clock_moves_the_nearer_edge),
		cmocka_unit_test(cut_calls_last_until_the_kernel_returns),
		cmocka_unit_test(user_calls_switch_out_a_call_whose_return_was_missed),
		cmocka_unit_test(stalls_are_left_out),
		cmocka_unit_test(a_window_clips_them),
		cmocka_unit_test(a_bad_chunk_is_a_gap_inside_the_user_call),
		cmocka_unit_test(a_stream_goes_on_after_its_thread_was_ended),
		cmocka_unit_test(any_pause_keeps_its_length),
		cmocka_unit_test(long_arguments_keep_their_place),
		cmocka_unit_test(any_two_streams_nest),
		cmocka_unit_test(a_snapshot_reads_as_a_window_of_the_whole),
		cmocka_unit_test(the_golden_file_reads_as_it_did),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
