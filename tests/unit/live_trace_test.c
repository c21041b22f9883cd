// What recordings of live processes add: marks, calls in progress and partial functions.
#include "analysis/selection.h"
#include "base/memory.h"
#include "trace/file/chunk.h"
#include "trace/write/kernel_writer.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

#define GOLDEN TESTS_FOLDER "/golden/v1.3-live.weft"

static char *describe(struct trace *trace, struct selection selection)
{
	selection.window.to_ns = selection.window.to_ns ?: UINT64_MAX;
	return describe_stream(trace,
			       selection_stream_create(trace, &selection, ORDER_BY_TIME, NULL));
}

static void expect(const char *script, struct selection selection, const char *wanted)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(script);
	AUTO_FREE char *found = describe(trace, selection);

	assert_string_equal(found, wanted);
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
}

// A digit for each entry: whether it is in progress.
static void expect_in_progress(struct trace *trace, struct selection selection, const char *wanted)
{
	selection.window.to_ns = UINT64_MAX;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, &selection, ORDER_BY_TIME, NULL);
	CLEANUP(buffer_deinit) struct buffer found = { 0 };
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		for (size_t i = 0; i < count; i++)
			if (events[i].type == EVENT_ENTER)
				buffer_put_u8(&found, events[i].in_progress ? '1' : '0');
	buffer_put_u8(&found, 0);
	assert_string_equal(found.bytes, wanted);
}

static void a_mark_goes_with_the_call_that_made_it(void **state)
{
	const char *script = "mark:\"top\" +1 f( +1 mark:\"a\" +1 g( +1 mark:\"b\" +1 stall:1 "
			     "mark:\"c\" | +1 ) +90 mark:\"d\" +1 )";

	expect(script, (struct selection){ .least_ns = 50 },
	       "@0 mark:\"top\" @1 f( @2 mark:\"a\" @5 stall:1 @97 mark:\"d\" @98 )=96");
	expect(script, (struct selection){ .included = { (const char *[]){ "g" }, 1 } },
	       "@3 g( @4 mark:\"b\" @5 stall:1 @6 mark:\"c\" @7 )=3");
	expect(script, (struct selection){ .window = { 5, 7 } },
	       "@5 f~4( g~2( stall:1 @6 mark:\"c\" @7 )unfinished=1 )unfinished=1");
}

// Each mark's text is its number, and calls are long enough if they last `least_ns`.
static void check_random_marks(uint64_t *random)
{
	enum {
		STEPS = 200
	};
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	const uint64_t least_ns = 1 + random_below(random, 60);
	struct {
		int entry;
		uint64_t time_ns;
	} calls[STEPS];
	int maker[STEPS], depth = 0;
	bool is_long[STEPS] = { false }, is_mark[STEPS] = { false }, is_seen[STEPS] = { false };

	trace_builder_init(&builder);
	trace_builder_run(&builder, "running");
	for (int step = 0; step < STEPS; step++) {
		uint64_t choice = step + depth + 1 >= STEPS ? 0 : random_below(random, 4);
		uint64_t now_ns = builder.thread->time_ns += 1 + random_below(random, 3);
		AUTO_FREE char *mark = xasprintf("mark:\"%d\"", step);

		if (choice == 0 && depth) {
			depth--;
			is_long[calls[depth].entry] = now_ns - calls[depth].time_ns >= least_ns;
			trace_builder_run(&builder, ")");
		} else if (choice == 1) {
			calls[depth].entry = step;
			calls[depth++].time_ns = now_ns;
			trace_builder_run(&builder, "f(");
		} else if (choice == 2) {
			is_mark[step] = true;
			maker[step] = depth ? calls[depth - 1].entry : -1;
			trace_builder_run(&builder, mark);
		} else {
			trace_builder_run(&builder, step % 8 ? "woken:9/other" : "|");
		}
	}

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = selection_stream_create(
		trace, &(struct selection){ WHOLE_TRACE, .least_ns = least_ns }, ORDER_BY_TIME,
		NULL);
	const struct event *events;
	uint64_t time_ns = 0, changes = 0;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			assert_true(event->time_ns >= time_ns);
			time_ns = event->time_ns;
			changes += event->type == EVENT_SCHED;
			if (event->type == EVENT_MARK)
				is_seen[strtoul(event->mark->text, NULL, 10)] = true;
		}
	}
	assert_int_equal(changes, trace->totals.sched_changes);
	for (int step = 0; step < STEPS; step++)
		assert_int_equal(is_seen[step],
				 is_mark[step] && (maker[step] < 0 || is_long[maker[step]]));
}

static void only_the_marks_of_short_calls_are_dropped(void **state)
{
	uint64_t random = 5;

	for (int round = 0; round < 300; round++)
		check_random_marks(&random);
}

static void marks_keep_their_bytes_up_to_the_limit(void **state)
{
	enum {
		MARKS = 1200
	};
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	char text[MARKS];
	uint64_t random = 3, size = 0;

	trace_builder_init(&builder);
	trace_builder_switch(&builder, 1, 1);
	for (size_t i = 0; i < MARKS; i++) {
		text[i] = '\0';
		trace_writer_add_mark(builder.writer, 0, i, &(struct mark){ text });
		text[i] = (char)(1 + random_below(&random, 255));
	}

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = all_threads_stream(trace, WHOLE_TRACE);
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (size_t i = 0; i < count; i++, size++) {
			const struct mark *mark = events[i].mark;

			assert_int_equal(events[i].time_ns, size);
			assert_int_equal(mark->truncated, size > MARK_TEXT_MAX);
			assert_int_equal(strlen(mark->text),
					 mark->truncated ? MARK_TEXT_MAX : size);
			assert_memory_equal(mark->text, text, strlen(mark->text));
		}
	}
	assert_int_equal(size, MARKS);
	assert_ok(check_trace(trace));
	assert_int_equal(trace->truncated_marks, MARKS - MARK_TEXT_MAX - 1);
}

static void older_files_have_no_calls_in_progress(void **state)
{
	CLEANUP(buffer_deinit) struct buffer file = bytes_from_script("f~0( g~1( h( +9 ) ) )");
	struct preamble *preamble = (struct preamble *)file.bytes;

	for (preamble->minor = 2; preamble->minor <= 3; preamble->minor++) {
		AUTO_DESTROY(trace) struct trace *trace = NULL;

		preamble->checksum = preamble_checksum(preamble);
		assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
		expect_in_progress(trace, (struct selection){ 0 },
				   preamble->minor == 2 ? "000" : "100");
	}
}

// It was written by the first release of format 1.3. Never write it again.
static void the_golden_file_reads_as_it_did(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	assert_ok(trace_open(GOLDEN, &trace));

	AUTO_FREE char *found = describe(trace, (struct selection){ 0 });

	assert_string_equal(
		found, "@1000 main~0( serve~0( @1100 request( @1110 mark:\"GET /\" @1120 lex( "
		       "@1130 )=10 @1200 )=100 @1400 request( @1410 job~7( mark:\"POST\xff\"... "
		       "@1500 )=90 @1600 )=200 @1700 )=700 @1800 mark:\"\" )unfinished=800");
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
	assert_int_equal(trace->minor_version, 3);
	assert_int_equal(trace->beginning_ns, 1000);
	assert_string_equal(trace->functions.items[3].name, "lex");
	assert_int_equal(trace->functions.items[3].partial.time_ns, 1300);
	assert_string_equal(trace->functions.items[3].partial.reason, "scripted");
	expect_in_progress(trace, (struct selection){ 0 }, "110000");
	expect_in_progress(trace, (struct selection){ .least_ns = 150 }, "110");
	// Here only the second chunk's opening stack tells.
	expect_in_progress(trace, (struct selection){ .window.from_ns = 1450 }, "1100");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mark_goes_with_the_call_that_made_it),
		cmocka_unit_test(only_the_marks_of_short_calls_are_dropped),
		cmocka_unit_test(marks_keep_their_bytes_up_to_the_limit),
		cmocka_unit_test(older_files_have_no_calls_in_progress),
		cmocka_unit_test(the_golden_file_reads_as_it_did),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
