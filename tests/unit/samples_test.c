// Samples, counters and tallies, through the file and the ring.
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/write/event_ring.h"
#include "trace/write/sample_writer.h"
#include "trace/write/writer_state.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

#define GOLDEN TESTS_FOLDER "/golden/v1.5-samples.weft"

enum {
	THREADS = 3,
	FUNCTIONS = 600,
	COUNTERS = 2,
	STEP_NS = 10,
};

struct made_sample {
	struct sample sample;
	struct sample_frame frames[SAMPLE_FRAMES_MAX + 2];
};

static uint32_t random_depth(uint64_t *random)
{
	if (random_below(random, 200) == 0)
		return SAMPLE_FRAMES_MAX - 1 + random_below(random, 4);
	return 1 + random_below(random, 30);
}

// Sample N of a seed is always the same. Stacks share their outer parts, as real ones do.
static void make_sample(struct made_sample *made, uint64_t seed, uint64_t number)
{
	uint64_t random = seed << 32 | number, family = random_below(&random, 5);
	uint32_t depth = random_depth(&random), own = random_below(&random, 3);

	for (uint32_t i = depth; i--;) {
		uint64_t *source = i < own ? &random : &family;

		made->frames[i].function = random_below(source, FUNCTIONS);
		made->frames[i].address = random_any_width(source);
	}
	made->sample = (struct sample){ made->frames[0].address, 1000, .cpu = NO_CPU,
					.frames = made->frames, .frame_count = depth };
	made->sample.counter = random_below(&random, COUNTERS);
	made->sample.truncated = random_below(&random, 9) == 0;
	if (random_below(&random, 3) == 0) {
		made->sample.ip = random_any_width(&random);
		made->sample.period = random_any_width(&random);
		made->sample.cpu = (uint32_t)random_any_width(&random);
	}
}

static void write_catalog(struct trace_writer *writer)
{
	trace_writer_add_module(writer, &(struct trace_module){ "app", "/app" });
	for (int i = 0; i < FUNCTIONS; i++)
		trace_writer_add_function(writer, &(struct trace_function){ "f" });
	for (int i = 0; i < THREADS; i++)
		trace_writer_add_thread(writer, &(struct trace_thread){ 1, 1 + i, "app" });
	for (int i = 0; i < COUNTERS; i++)
		trace_writer_add_counter(writer, &(struct trace_counter){ "c", i });
}

static struct buffer finish(struct trace_writer *writer, int fd, uint64_t end_ns)
{
	assert_ok(trace_writer_finish(writer, end_ns));
	trace_writer_destroy(writer);
	return file_bytes(fd);
}

// With a `ring_size` of 0 it writes a plain file.
static struct trace *write_samples(uint64_t seed, uint64_t count, uint64_t flush_every,
				   uint64_t ring_size)
{
	const struct trace_header header = { 0 };
	AUTO_CLOSE int fd = memory_file();
	struct trace_writer *writer = ring_size ? trace_writer_create_ring(fd, &header, ring_size)
						: trace_writer_create(fd, &header);
	struct made_sample made;
	struct trace *trace;

	write_catalog(writer);
	for (uint64_t i = 0; i < count; i++) {
		make_sample(&made, seed, i);
		trace_writer_add_sample(writer, i % THREADS, i * STEP_NS, &made.sample);
		trace_writer_add_tally(writer, "test.samples", 1);
		if ((i + 1) % flush_every)
			continue;
		trace_writer_flush(writer);
		if (ring_size)
			event_ring_trim(trace_writer_ring(writer), UINT64_MAX);
	}

	CLEANUP(buffer_deinit) struct buffer file = finish(writer, fd, count * STEP_NS);

	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	return trace;
}

static void expect_sample(const struct sample *found, const struct sample *given)
{
	assert_int_equal(found->ip, given->ip);
	assert_int_equal(found->period, given->period);
	assert_int_equal(found->counter, given->counter);
	assert_int_equal(found->cpu, given->cpu);
	assert_int_equal(found->frame_count, smaller(given->frame_count, SAMPLE_FRAMES_MAX));
	assert_int_equal(found->truncated,
			 given->truncated || given->frame_count > SAMPLE_FRAMES_MAX);
	for (uint32_t i = 0; i < smaller(given->frame_count, SAMPLE_FRAMES_MAX); i++) {
		assert_int_equal(found->frames[i].address, given->frames[i].address);
		assert_int_equal(found->frames[i].function, given->frames[i].function);
	}
}

// The window must hold the samples from `first` up to `end`, and nothing else.
static void expect_samples(struct trace *trace, struct time_window window, uint64_t seed,
			   uint64_t first, uint64_t end)
{
	AUTO_DESTROY(event_stream) struct event_stream *stream = all_threads_stream(trace, window);
	const struct event *events;
	struct made_sample made;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++, first++) {
			make_sample(&made, seed, first);
			assert_int_equal(event->type, EVENT_SAMPLE);
			assert_int_equal(event->time_ns, first * STEP_NS);
			assert_int_equal(trace->threads.items[event->thread].tid,
					 1 + first % THREADS);
			expect_sample(event->sample, &made.sample);
		}
	}
	assert_int_equal(first, end);
	assert_null(trace->damage);
}

static void any_samples_read_back_in_any_window(void **state)
{
	for (uint64_t seed = 0, random = 1; seed < 20; seed++) {
		uint64_t count = 1 + random_below(&random, 1500);
		uint64_t first = random_below(&random, count), end = (first + count + 1) / 2;
		AUTO_DESTROY(trace)
		struct trace *trace = write_samples(seed, count, 1 + random_below(&random, 400), 0);

		expect_samples(trace, WHOLE_TRACE, seed, 0, count);
		expect_samples(trace, (struct time_window){ first * STEP_NS, end * STEP_NS }, seed,
			       first, end);
		assert_ok(check_trace(trace));
		assert_int_equal(trace->tallies.count, 1);
		assert_int_equal(trace->tallies.items->amount, count);
	}
}

static void full_chunks_end_by_themselves(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = write_samples(7, 60000, UINT64_MAX, 0);

	assert_true(trace->storage->chunks.count > THREADS);
	expect_samples(trace, WHOLE_TRACE, 7, 0, 60000);
}

static void a_ring_keeps_the_last_samples_and_whole_tallies(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = write_samples(3, 5000, 100, 64 * 1024);
	uint64_t first = (trace->beginning_ns + STEP_NS - 1) / STEP_NS;

	assert_in_range(first, 1, 4900);
	expect_samples(trace, WHOLE_TRACE, 3, first, 5000);
	assert_ok(check_trace(trace));
	assert_true(trace->counters.items[1].counts_time);
	assert_int_equal(trace->tallies.items->amount, 5000);
}

static void a_stack_that_comes_again_costs_a_few_bytes(void **state)
{
	AUTO_CLOSE int fd = memory_file();
	struct trace_writer *writer = trace_writer_create(fd, &(struct trace_header){ 0 });
	struct made_sample made;
	uint64_t random = 5;

	write_catalog(writer);
	for (uint64_t i = 0; i < 20000; i++) {
		make_sample(&made, 1, random_below(&random, 100));
		trace_writer_add_sample(writer, 0, i * STEP_NS, &made.sample);
	}

	CLEANUP(buffer_deinit) struct buffer file = finish(writer, fd, 0);

	assert_in_range(file.size, 1, 20000 * 8);
}

static void expect_events(struct trace *trace, const char *wanted)
{
	AUTO_FREE char *found = describe_stream(trace, all_threads_stream(trace, WHOLE_TRACE));

	assert_string_equal(found, wanted);
	assert_ok(check_trace(trace));
}

// Changes the second chunk of samples, or else the catalog chunk before it.
static struct trace *spoiled(void (*spoil)(struct loose_chunk *chunk))
{
	CLEANUP(buffer_deinit)
	struct buffer file =
		bytes_from_script("sample:a | @5 sample:a/b,faults @6 sample:a/b | @9 sample:a,3");
	struct loose_chunks chunks = split_chunks(&file);
	struct trace *trace;

	VECTOR_FOR_EACH(chunk, &chunks)
		if (chunk->header.kind == CHUNK_SAMPLES && chunk->header.position == 1)
			spoil(chunk);

	CLEANUP(buffer_deinit) struct buffer joined = join_chunks(&chunks);

	VECTOR_DEINIT(&chunks);
	assert_ok(trace_from_bytes(joined.bytes, joined.size, &trace));
	return trace;
}

static void drop(struct loose_chunk *chunk)
{
	chunk->header.kind = 0;
}

static void drop_catalog(struct loose_chunk *chunk)
{
	drop(chunk - 1);
}

static void claim_too_few_frames(struct loose_chunk *chunk)
{
	chunk->header.frames--;
}

static void claim_vast_frames(struct loose_chunk *chunk)
{
	chunk->header.frames = UINT32_MAX;
}

static void claim_too_few_counters(struct loose_chunk *chunk)
{
	chunk->header.counters--;
}

static void claim_too_few_functions(struct loose_chunk *chunk)
{
	chunk->header.functions--;
}

static void a_bad_chunk_is_a_gap_of_its_count(void **state)
{
	void (*const spoilers[])(struct loose_chunk *) = { claim_too_few_frames, claim_vast_frames,
							   claim_too_few_counters,
							   claim_too_few_functions, drop };

	for (size_t i = 0; i < ARRAY_LENGTH(spoilers); i++) {
		AUTO_DESTROY(trace) struct trace *trace = spoiled(spoilers[i]);

		expect_events(trace, spoilers[i] == drop ? "@0 sample:0,1 gap:2 @9 sample:0,3"
							 : "@0 sample:0,1 @5 gap:2 @9 sample:0,3");
		assert_non_null(trace->damage);
	}
}

static void lost_names_have_placeholders(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = spoiled(drop_catalog);

	expect_events(trace, "@0 sample:0,1 @5 sample:0/1,1 @6 sample:0/1,1 @9 sample:0,3");
	assert_string_equal(trace->counters.items[1].name, "[lost counter 1]");
	assert_string_equal(trace->functions.items[1].name, "[lost function 1]");
}

static void odd_names_of_tallies_are_refused_by_both_sides(void **state)
{
	static const char *const names[] = { "", ".a", "a.", "a..b", "A", "a\": 1, \"complete" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		CLEANUP(trace_builder_deinit) struct trace_builder refusing, forging;
		CLEANUP(buffer_deinit) struct buffer fields = { 0 };

		trace_builder_init(&refusing);
		trace_builder_init(&forging);
		trace_writer_add_tally(refusing.writer, names[i], 1);
		assert_fails(trace_builder_finish(&refusing), "no name for a tally");

		buffer_put_string(&fields, names[i]);
		buffer_put_uleb(&fields, 1);
		trace_writer_copy_record(forging.writer, RECORD_TALLY, fields.bytes, fields.size);

		AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&forging);

		assert_int_equal(trace->tallies.count, 0);
		assert_non_null(trace->damage);
	}
}

// It was written by the first release of format 1.5. Never write it again.
static void the_golden_file_reads_as_it_did(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	assert_ok(trace_open(GOLDEN, &trace));
	expect_events(trace,
		      "@0 main( @10 sample:0/1,500 @20 sample:0/1/2,500 @25 schedule( @26 )=1 "
		      "@30 sample:1/1,9,truncated thread:101 @35 sample:0/1,700 thread:100 "
		      "@40 sample:0/1,400 @50 )=50");
	assert_null(trace->damage);
	assert_int_equal(trace->minor_version, 5);
	assert_string_equal(trace->counters.items[1].name, "cpu-clock");
	assert_true(trace->counters.items[1].counts_time && !trace->counters.items[0].counts_time);
	assert_int_equal(trace->by_counter[0].period, 2100);
	assert_int_equal(trace->by_counter[1].truncated_stacks, 1);
	assert_int_equal(trace->called_functions, 2);
	assert_int_equal(trace->decoded_kernel_calls, 1);
	assert_int_equal(trace->tallies.count, 2);
	assert_string_equal(trace->tallies.items[1].name, "pt.packets.psb");
	assert_int_equal(trace->tallies.items[1].amount, 7);

	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(trace, 1, WHOLE_TRACE, NULL);
	const struct sample_frame frames[] = { { 0x401010, 1 }, { 0x401000, 0 } };
	const struct event *event;

	assert_int_equal(stream->next(stream, &event), 1);
	expect_sample(event->sample, &(struct sample){ 0x401010, 700, 0, 3, frames, 2 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_samples_read_back_in_any_window),
		cmocka_unit_test(full_chunks_end_by_themselves),
		cmocka_unit_test(a_ring_keeps_the_last_samples_and_whole_tallies),
		cmocka_unit_test(a_stack_that_comes_again_costs_a_few_bytes),
		cmocka_unit_test(a_bad_chunk_is_a_gap_of_its_count),
		cmocka_unit_test(lost_names_have_placeholders),
		cmocka_unit_test(odd_names_of_tallies_are_refused_by_both_sides),
		cmocka_unit_test(the_golden_file_reads_as_it_did),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
