// Streams of small traces, spelled out event by event.
#include "trace_builder.h"
#include "unit.h"

static void expect_window(const char *script, uint64_t from_ns, uint64_t to_ns, const char *wanted)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(script);
	struct time_window window = { from_ns, to_ns };
	AUTO_FREE char *found = describe_stream(trace, all_threads_stream(trace, window));

	assert_string_equal(found, wanted);
	assert_null(trace->damage);
}

static void expect(const char *script, const char *wanted)
{
	expect_window(script, 0, UINT64_MAX, wanted);
}

static void empty_trace_has_no_events(void **state)
{
	expect("", "");
	expect("thread:7", "");
}

static void exits_know_how_and_how_long(void **state)
{
	expect("@10 a( +5 b( +300 )tail c( )untimed | +5000000000 d~7( +1 )switched )",
	       "@10 a( @15 b( @315 )tail=300 c( )untimed=0 @5000000315 d~7( "
	       "@5000000316 )switched=1 )=5000000306");
}

static void stalls_are_not_charged(void **state)
{
	expect("a( +10 b( +1 stall:100 | +2 ) +3 )",
	       "@0 a( @10 b( @11 stall:100 @113 )=3 @116 )=16");
}

static void open_calls_end_with_their_thread(void **state)
{
	expect("a( +4 b( thread:101 @50 c( )",
	       "@0 a( @4 b( )unfinished=0 )unfinished=4 thread:101 @50 c( )=0");
	expect("a( +9 killed:9", "@0 a( @9 )unfinished=9 killed:9");
}

static void notes_fall_in_time_order(void **state)
{
	expect("@5 a~3( fork:99 @20 ) exec:/bin/x @10 gap:4 gap:? @30 exit:0",
	       "@5 fork:99 a~3( @10 gap:4 gap:? @20 )=15 exec:/bin/x @30 exit:0");
}

static void threads_merge_by_time(void **state)
{
	expect("a( @10 ) thread:101 @5 b( @10 ) thread:102 @7 c( @8 )",
	       "@0 a( thread:101 @5 b( thread:102 @7 c( @8 )=1 thread:100 @10 )=10 thread:101 )=5");
}

static void windows_clip_calls(void **state)
{
	const char *script = "a( @10 b( | @40 ) | @50 c( @60 ) @90 )";

	expect_window(script, 20, 55,
		      "@20 a~20( b~10( @40 )=20 @50 c( @55 )unfinished=5 "
		      ")unfinished=35");
	expect_window(script, 42, 48, "@42 a~42( @48 )unfinished=6");
	expect_window(script, 90, 91, "@90 a~90( )=0");
	expect_window(script, 91, 99, "");
	expect_window(script, 30, 30, "");
}

static void windows_clip_stalls(void **state)
{
	const char *script = "a( @10 stall:100 +5 )";

	expect_window(script, 50, 200, "@50 a~10( stall:60 @115 )=5");
	expect_window(script, 5, 50, "@5 a~5( @10 stall:40 @50 )unfinished=5");
	expect_window(script, 20, 30, "@20 a~10( stall:10 @30 )unfinished=0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(empty_trace_has_no_events),
		cmocka_unit_test(exits_know_how_and_how_long),
		cmocka_unit_test(stalls_are_not_charged),
		cmocka_unit_test(open_calls_end_with_their_thread),
		cmocka_unit_test(notes_fall_in_time_order),
		cmocka_unit_test(threads_merge_by_time),
		cmocka_unit_test(windows_clip_calls),
		cmocka_unit_test(windows_clip_stalls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
