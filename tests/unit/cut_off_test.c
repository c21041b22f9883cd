// How far each thread reaches in a file that has no end.
#include "base/memory.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

// Another thread takes the file to 5 s, so it is settled up to 4.5 s.
#define OTHER " thread:101 @5000000000 other( )"

static struct buffer without_end(const char *script, const char *sources, const char *clock)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init_with(&builder, memory_file(), sources, clock);
	trace_builder_run(&builder, script);

	struct buffer file = trace_builder_bytes(&builder);

	file.size -= CHUNK_HEADER_SIZE;
	return file;
}

// Takes over `file`, and describes its first thread.
static void expect_file(struct buffer file, const char *wanted)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	buffer_deinit(&file);

	AUTO_FREE char *found =
		describe_stream(trace, thread_stream_create(trace, 0, WHOLE_TRACE, NULL));

	assert_string_equal(found, wanted);
	assert_ok(check_trace(trace));
}

static void expect(const char *script, const char *wanted)
{
	expect_file(without_end(script, "functions,sched", NULL), wanted);
}

static void a_waiting_thread_lasts_until_the_file_is_settled(void **state)
{
	expect("main( @20 blocked" OTHER,
	       "@0 main( @20 blocked @4500000000 )unfinished=4500000000 gap:?");
	expect("@20 runnable" OTHER, "@20 runnable @4500000000 gap:?");
	expect("@4600000000 blocked" OTHER, "@4600000000 blocked");
}

static void an_open_call_lasts_until_its_thread_could_have_ended_unnoticed(void **state)
{
	expect("main(" OTHER, "@0 main( @4000000000 )unfinished=4000000000 gap:?");
	expect("@4200000000 main(" OTHER, "@4200000000 main( )unfinished=0");
}

static void a_thread_that_may_have_ended_is_left_alone(void **state)
{
	expect("f( @10 blocked @20 running @30 )" OTHER, "@0 f( @10 blocked @20 running @30 )=30");
	expect("@10 blocked @20 running" OTHER, "@10 blocked @20 running");
	expect("@10 blocked @20 gap:3" OTHER, "@10 blocked @20 gap:3");
}

static void a_busy_thread_keeps_its_state_until_the_file_is_settled(void **state)
{
	expect("running f( @5000000000 )",
	       "@0 f( running @4500000000 gap:? @5000000000 )=5000000000");
	expect("f( @4700000000 blocked @5000000000 )",
	       "@0 f( @4700000000 blocked @4700000001 gap:? @5000000000 )=5000000000");
}

static void nothing_is_settled_without_regular_flushes(void **state)
{
	static const char script[] = "@10 main( @20 blocked" OTHER;
	static const char wanted[] = "@10 main( @20 blocked )unfinished=10";

	expect_file(without_end(script, "sched", "perf"), wanted);
	expect_file(without_end(script, "sched,pt", NULL), wanted);
	expect("@10 beginning main( @20 blocked" OTHER, wanted);
}

static void nor_if_a_chunk_may_be_lost(void **state)
{
	struct buffer file =
		without_end("@10 main( @20 blocked | @30 running |" OTHER, "sched", NULL);
	struct loose_chunks chunks = split_chunks(&file);

	VECTOR_FOR_EACH(chunk, &chunks)
		if (chunk->header.kind == CHUNK_SCHED && chunk->header.position)
			file.bytes[chunk->offset] ^= 1;
	VECTOR_DEINIT(&chunks);
	expect_file(file, "@10 main( @20 blocked )unfinished=10");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_waiting_thread_lasts_until_the_file_is_settled),
		cmocka_unit_test(an_open_call_lasts_until_its_thread_could_have_ended_unnoticed),
		cmocka_unit_test(a_thread_that_may_have_ended_is_left_alone),
		cmocka_unit_test(a_busy_thread_keeps_its_state_until_the_file_is_settled),
		cmocka_unit_test(nothing_is_settled_without_regular_flushes),
		cmocka_unit_test(nor_if_a_chunk_may_be_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
