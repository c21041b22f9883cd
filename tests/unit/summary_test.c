#include "trace/file/summary.h"

#include <inttypes.h>

#include "base/memory.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

#define GOLDEN TESTS_FOLDER "/golden/v1.7-summaries.weft"

enum {
	FUNCTIONS = 9,
};

static const struct level_band stored_band = { 0, SUMMARY_LEVELS };

static void vectors_shape_blocks_as_plain_code_does(void **state)
{
	enum {
		OPS = 20 * BLOCK_OPS,
	};
	static uint16_t ops[OPS];
	static uint8_t deltas[OPS], depths[2][OPS];
	static struct block_shape shapes[2][OPS / BLOCK_OPS];

	for (uint64_t round = 0, random = 1; round < 400; round++) {
		size_t count = 1 + random_below(&random, OPS);
		uint32_t enters = 0;

		for (size_t i = 0; i < count; i++) {
			ops[i] = random_below(&random, 4) < round % 5
					 ? (uint16_t)random_any_width(&random) |
						   CALL_OP_FIRST_FUNCTION
					 : (uint16_t)random_below(&random, EXIT_UNFINISHED + 1);
			if (random_below(&random, 1 + round) == 0)
				ops[i] =
					(uint16_t)random_below(&random, CALL_OP_FIRST_FUNCTION + 1);
			deltas[i] = round % 7 ? (uint8_t)random_next(&random) : CALL_DELTA_ESCAPE;
			enters += ops[i] >= CALL_OP_FIRST_FUNCTION;
		}
		shape_blocks(ops, deltas, count, shapes[0], depths[0]);
		shape_blocks_plainly(ops, deltas, count, shapes[1], depths[1]);
		assert_memory_equal(depths[0], depths[1], count);
		for (size_t i = 0; i * BLOCK_OPS < count; i++) {
			struct block_shape a = shapes[0][i], b = shapes[1][i];

			assert_true(a.delta_sum == b.delta_sum && a.escapes == b.escapes &&
				    a.lowest == b.lowest && a.deepest == b.deepest &&
				    a.has_rare_ops == b.has_rare_ops &&
				    a.has_operand_ops == b.has_operand_ops);
		}
		assert_int_equal(count_direct_enters(ops, count), enters);
	}
}

static void write_step(struct built_thread *thread, uint64_t *random, size_t usual_depth)
{
	uint64_t choice = random_below(random, 2000);
	uint32_t function = (uint32_t)random_below(random, FUNCTIONS);

	thread->time_ns += random_below(random, choice % 50 ? 9 : 900);
	if (choice == 1) {
		built_thread_stall(thread, random_below(random, 5000));
	} else if (choice == 2) {
		built_thread_resume(thread, function, 7);
	} else if (random_below(random, 2 * usual_depth) >= thread->stack.count) {
		built_thread_enter(thread, function);
		if (choice < 20)
			built_thread_attach_sample(thread, choice, true);
	} else {
		built_thread_exit(thread,
				  choice < 99 ? choice % (EXIT_UNFINISHED + 1) : EXIT_RETURN);
	}
}

// It has a few chunks, each large enough for a summary.
static struct buffer random_trace(uint64_t *random, size_t usual_depth)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_run(&builder, "a( b( c( d( e( f( g( h( i(");
	for (int step = 1; step <= 60000; step++) {
		write_step(builder.thread, random, usual_depth);
		if (step % 20000 == 0)
			trace_builder_run(&builder, "|");
	}
	return trace_builder_bytes(&builder);
}

// "2[ @5) 3 1 @9:4( ]" is a cell of depth 2 with an exit, a burst and an entry; "~" marks a cut.
static char *describe(const struct call_sketch *sketch)
{
	size_t size, next_edge = 0, next_function = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);

	VECTOR_FOR_EACH(cell, &sketch->cells) {
		fprintf(out, "%u[ ", cell->deepest);
		for (int i = 0; i <= cell->exits + cell->entries; i++) {
			for (int k = 0; i == cell->edges_before_burst && k < cell->burst; k++)
				fprintf(out, "%u ", sketch->functions.items[next_function++]);
			if (i == cell->exits + cell->entries)
				break;

			struct sketch_edge edge = sketch->edges.items[next_edge++];

			fprintf(out, "%s@%" PRIu64, edge.is_cut ? "~" : "", edge.time_ns);
			if (i >= cell->exits)
				fprintf(out, ":%u", edge.function);
			fputs(i < cell->exits ? ") " : "( ", out);
		}
		fputs("] ", out);
	}
	fclose(out);
	return text;
}

static void expect_same_calls(const struct call_sketch *a, const struct call_sketch *b)
{
	AUTO_FREE char *first = describe(a), *second = describe(b);

	assert_string_equal(first, second);
}

// Returns false if it has none.
static bool read_summary(struct trace *trace, const struct chunk *chunk, struct call_sketch *sketch)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	struct sections sections;

	assert_ok(trace_read_chunk(trace, chunk, &sections));
	assert_ok(summary_unpack(&sections.by_tag[SECTION_SUMMARY], trace->storage->decompressor,
				 &bytes));
	if (bytes.size)
		assert_ok(summary_decode(cursor_over(bytes.bytes, bytes.size, "it"), &chunk->header,
					 stored_band, sketch));
	return bytes.size > 0;
}

static void check_chunk(struct trace *trace, struct chunk *chunk, uint64_t *random)
{
	CLEANUP(call_chunk_deinit) struct call_chunk columns = { .trace = trace };
	CLEANUP(summariser_deinit) struct summariser made = { 0 };
	CLEANUP(call_sketch_deinit) struct call_sketch read = { 0 }, shrunk = { 0 };

	assert_true(call_chunk_load(&columns, chunk));
	assert_true(op_index_build(&made.index, &columns));

	struct sketch_grid grid = summary_grid(&columns, stored_band);

	assert_true(read_summary(trace, chunk, &read));
	call_sketch_draw(&made.sketch, &made.index, grid);
	expect_same_calls(&read, &made.sketch);
	for (int round = 0; round < 20; round++) {
		grid.band.first = (uint32_t)random_below(random, chunk->header.depth_after + 9);
		grid.band.end = grid.band.first + 1 + (uint32_t)random_below(random, 300);
		grid.cells = 1 + (uint32_t)random_below(random, SUMMARY_CELLS_MAX >> round % 10);
		call_sketch_draw(&made.sketch, &made.index, grid);
		made.bytes.size = 0;
		summary_encode(&made.sketch, &made.bytes);
		assert_ok(summary_decode(cursor_over(made.bytes.bytes, made.bytes.size, "it"),
					 &chunk->header, grid.band, &read));
		expect_same_calls(&read, &made.sketch);
		call_sketch_shrink(&shrunk, &read, &chunk->header);
		grid.cells = 1;
		call_sketch_draw(&made.sketch, &made.index, grid);
		expect_same_calls(&shrunk, &made.sketch);
	}
}

static void sketches_survive_storing_and_shrinking(void **state)
{
	static const size_t depths[] = { 2, 20, 255, 3000 };

	for (uint64_t i = 0, random = 2; i < ARRAY_LENGTH(depths); i++) {
		CLEANUP(buffer_deinit) struct buffer file = random_trace(&random, depths[i]);
		AUTO_DESTROY(trace) struct trace *trace = NULL;

		assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
		assert_int_equal(trace->storage->chunks.count, 3);
		VECTOR_FOR_EACH(chunk, &trace->storage->chunks)
			check_chunk(trace, chunk, &random);
	}
}

static void a_small_chunk_has_no_summary(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script("main( +5 work( +5 ) )");

	assert_false(read_summary(trace, trace->storage->chunks.items, NULL));
}

static void verifying_finds_any_change_to_a_summary(void **state)
{
	uint64_t random = 3;
	CLEANUP(buffer_deinit) struct buffer file = random_trace(&random, 20);
	struct loose_chunks chunks = split_chunks(&file);
	const struct loose_chunk *chunk = chunks.items;
	struct sections sections;

	while (chunk->header.kind != CHUNK_CALLS)
		chunk++;
	assert_ok(sections_parse(chunk->payload, chunk->header.payload_size, &sections));

	struct section summary = sections.by_tag[SECTION_SUMMARY];
	uint8_t *bytes = chunk->payload + (summary.stored - chunk->payload);

	assert_true(summary.size > 0);
	for (size_t i = 0; i <= summary.size; i++) {
		uint8_t bit = i < summary.size ? 1 << random_below(&random, 8) : 0;

		bytes[i] ^= bit;

		CLEANUP(buffer_deinit) struct buffer changed = join_chunks(&chunks);
		AUTO_DESTROY(trace) struct trace *trace = NULL;

		bytes[i] ^= bit;
		assert_ok(trace_from_bytes(changed.bytes, changed.size, &trace));
		trace_verify(trace);
		assert_int_equal(trace->damage && strstr(trace->damage, "summary"), bit != 0);
		assert_int_equal(trace->totals.lost, 0);
	}
	VECTOR_DEINIT(&chunks);
}

// It was written by the first release of format 1.7. Never write it again.
static void the_golden_file_reads_as_it_did(void **state)
{
	static const char *const expected[] = {
		"4[ @0:0( ~@9010:3( 4 4 ] 4[ 4 4 ] 4[ 4 4 ] 4[ 4 4 ~@85010) @85020) ] ",
		"1[ 5 ] 1[ 5 ] 1[ 5 ] 1[ 5 ] ",
	};
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	CLEANUP(call_sketch_deinit) struct call_sketch sketch = { 0 };

	assert_ok(trace_open(GOLDEN, &trace));
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
	assert_int_equal(trace->minor_version, 7);
	assert_int_equal(trace->totals.calls, 4602);
	assert_int_equal(trace->storage->chunks.count, ARRAY_LENGTH(expected));
	for (size_t i = ARRAY_LENGTH(expected); i-- > 0;) {
		assert_true(read_summary(trace, &trace->storage->chunks.items[i], &sketch));

		AUTO_FREE char *text = describe(&sketch);

		assert_string_equal(text, expected[i]);
	}
	assert_int_equal(sketch.stalls.count, 1);
	VECTOR_FOR_EACH(stall, &sketch.stalls)
		assert_true(stall->start_ns == 8010 && stall->end_ns == 9010);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vectors_shape_blocks_as_plain_code_does),
		cmocka_unit_test(sketches_survive_storing_and_shrinking),
		cmocka_unit_test(a_small_chunk_has_no_summary),
		cmocka_unit_test(verifying_finds_any_change_to_a_summary),
		cmocka_unit_test(the_golden_file_reads_as_it_did),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
