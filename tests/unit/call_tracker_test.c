#include <string.h>

#include "base/memory.h"
#include "sources/clock.h"
#include "sources/functions/call_tracker.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

enum {
	FUNCTIONS = 6,
	THREADS = 2,
	OWN_LOW = 0x10000000,
	OWN_HIGH = 0x10100000
};

struct rig {
	int fd;
	struct trace_writer *writer;
	uint32_t functions[FUNCTIONS];
	uint16_t ops[FUNCTIONS];
	struct site_state states[FUNCTIONS];
	struct site_numbers sites;
	struct side_stacks sides;
	struct call_tracker trackers[THREADS];
	struct call_tracker *tracker;
	uint64_t now;
	bool fast; // offer each event to the fast loop first
};

static void rig_init(struct rig *rig, bool fast)
{
	*rig = (struct rig){ .fd = memory_file(), .fast = fast, .tracker = rig->trackers };
	rig->writer = trace_writer_create(rig->fd, &(struct trace_header){ 0 });
	rig->sites = (struct site_numbers){ rig->functions, rig->ops, rig->states, FUNCTIONS };
	trace_writer_add_module(rig->writer, &(struct trace_module){ "app", "/app" });
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		const char name[] = { (char)('a' + i), '\0' };

		rig->functions[i] =
			trace_writer_add_function(rig->writer, &(struct trace_function){ name });
		rig->ops[i] = (uint16_t)(CALL_OP_FIRST_FUNCTION + rig->functions[i]);
	}
	for (int i = 0; i < THREADS; i++) {
		uint32_t thread = trace_writer_add_thread(rig->writer,
							  &(struct trace_thread){ 1, 1 + i, "" });
		uint64_t offset = (uint64_t)i << 32;

		call_tracker_init(&rig->trackers[i], rig->writer, thread, &rig->sites, &rig->sides);
		call_tracker_set_stack(&rig->trackers[i],
				       (struct stack_range){ OWN_LOW + offset, OWN_HIGH + offset });
	}
}

static void feed(struct rig *rig, uint32_t site, enum site_kind kind, uint64_t sp)
{
	const struct slot slot = slot_make(site_word(site, kind), sp, ++rig->now);
	const struct deadline deadline = { rig->now, rig->now, UINT64_C(1) << CLOCK_SCALE_SHIFT };

	if (!rig->fast || !call_tracker_run(rig->tracker, &slot, 1, deadline))
		call_tracker_event(rig->tracker, site, kind, sp, rig->now);
}

static char *rig_finish(struct rig *rig)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	for (int i = 0; i < THREADS; i++) {
		call_tracker_close_all(&rig->trackers[i], rig->now);
		call_tracker_deinit(&rig->trackers[i]);
	}
	side_stacks_deinit(&rig->sides);
	require_ok(trace_writer_finish(rig->writer, rig->now));
	trace_writer_destroy(rig->writer);

	CLEANUP(buffer_deinit) struct buffer bytes = file_bytes(rig->fd);

	close(rig->fd);
	require_ok(trace_from_bytes(bytes.bytes, bytes.size, &trace));
	char *text = describe_stream(trace, all_threads_stream(trace, WHOLE_TRACE));

	assert_null(trace->damage);
	return text;
}

// Each word is an action, a function's letter and a stack pointer in hex:
//   +a  -a  >a  !a   enter, return, tail call, enter an entry-only function
//   L.  land;  C.  S.  a coroutine or signal stack of 64 KiB starts here;  T.  go on in this thread
static void run_word(struct rig *rig, const char *word)
{
	static const char kinds[] = { [SITE_ENTER] = '+',
				      [SITE_RETURN] = '-',
				      [SITE_TAIL] = '>',
				      [SITE_ENTER_ONLY] = '!',
				      '\0' };
	uint64_t number = strtoull(word + 2, NULL, 16);
	const struct stack_range range = { number, number + 0x10000 };

	if (*word == 'L')
		call_tracker_land(rig->tracker, number, ++rig->now);
	else if (*word == 'C')
		call_tracker_add_side_stack(rig->tracker, range, rig->now);
	else if (*word == 'S')
		call_tracker_set_signal_stack(rig->tracker, range);
	else if (*word == 'T')
		rig->tracker = &rig->trackers[number];
	else
		feed(rig, (uint32_t)(word[1] - 'a'), strchr(kinds, *word) - kinds, number);
}

static char *run_script(const char *script, bool fast)
{
	AUTO_FREE char *words = xstrdup(script);
	struct rig rig;

	rig_init(&rig, fast);
	for (char *rest = words, *word; (word = strsep(&rest, " "));)
		run_word(&rig, word);
	return rig_finish(&rig);
}

static void expect(const char *script, const char *calls)
{
	for (int fast = 0; fast < 2; fast++) {
		AUTO_FREE char *text = run_script(script, fast);

		assert_string_equal(text, calls);
	}
}

static void calls_nest(void **state)
{
	expect("+a10090000 +b1008ff00 >b1008ff00 +c1008ff00 !d1008fe00 -c1008ff00 -a10090000",
	       "@1 a( @2 b( @3 )tail=1 @4 c( @5 d( )untimed=0 @6 )=2 @7 )=6");
}

static void an_exit_with_no_entry_is_ignored(void **state)
{
	expect("-b1008ff00 +a10090000 -b1008ff00 -a10090000 -c100a0000", "@2 a( @4 )=2");
}

static void abandoned_calls_end_at_the_next_event_above_them(void **state)
{
	expect("+a10090000 +b1008ff00 +c1008fe00 +d1008ff00 -a10090000",
	       "@1 a( @2 b( @3 c( @4 )unwound=1 )unwound=2 d( @5 )unwound=1 )=4");
}

static void a_landing_ends_them_before_a_deeper_call(void **state)
{
	expect("+a10090000 +b1008ff00 L.1008ff00 +c1008f000 -c1008f000 -a10090000",
	       "@1 a( @2 b( @3 )unwound=1 @4 c( @5 )=1 @6 )=5");
}

static void a_signal_stack_above_the_calls_ends_none(void **state)
{
	expect("+a10090000 S.10070000 +b10060000 +c1007ff00 -c1007ff00 -b10060000 -a10090000",
	       "@1 a( @2 b( @3 c( @4 )=1 @5 )=3 @6 )=5");
}

static void a_coroutine_is_suspended_and_resumed(void **state)
{
	expect("C.500000 +a10090000 +b50ff00 +c1008ff00 -c1008ff00 +d50fe00 -d50fe00 -b50ff00",
	       "@1 a( @2 b( @3 )switched=1 c( @4 )=1 @5 b~1( d( @6 )=1 @7 )=2 )unfinished=6");
}

static void a_coroutine_moves_between_threads(void **state)
{
	expect("C.500000 +b50ff00 T.1 -b50ff00", "@1 b( @2 )switched=1 thread:2 b~1( )=0");
}

static void a_stack_in_a_frame_ends_with_it(void **state)
{
	expect("+a10090000 C.10070000 +b1007ff00 -a10090000 +c10090000 +d1007ff00 +e10060000",
	       "@1 a( @2 b( @3 )switched=1 )=2 @4 c( @5 d( @6 e( )unfinished=0 )unfinished=1 "
	       ")unfinished=2");
}

static void unannounced_stacks_are_told_apart_by_distance(void **state)
{
	expect("+a51ff00 +b50ff00 +c51fe00 -b50ff00", "@1 a( @2 )switched=1 b( @3 )switched=1 a~1( "
						      "c( @4 )switched=1 )switched=1 b~1( )=0");
}

static void a_close_neighbour_is_split_off_when_the_upper_stack_resumes(void **state)
{
	expect("+a513f00 +b50ff00 -a513f00 -b50ff00", "@1 a( @2 b( @3 )switched=1 )=2 @4 b~1( )=0");
}

static uint64_t random_sp(uint64_t *seed)
{
	static const uint64_t bases[] = { 0x10070000, 0x10080000, 0x1008f000, 0x500000,
					  0x504000,   0x510000,   0xfff0000,  0x110080000 };

	return bases[random_below(seed, ARRAY_LENGTH(bases))] + random_below(seed, 8) * 0x1000 + 8;
}

// Whatever a program writes, the trace is sound.
// A payload is any bytes, and these look like an event of long ago.
static void events_after_the_deadline_wait_whatever_follows_them(void **state)
{
	const uint32_t enter = site_word(0, SITE_ENTER), leave = site_word(0, SITE_RETURN);
	const uint64_t sp = OWN_HIGH - 0x100, scale = UINT64_C(1) << CLOCK_SCALE_SHIFT;
	const uint64_t far = UINT64_C(1) << 32; // where only the high bits of the ticks tell

	for (uint64_t late = 0; late <= far; late += far)
		for (size_t payload = 0; payload < 8; payload++) {
			const struct slot slots[12] = {
				slot_make(enter, sp, 10),
				slot_make(leave, sp, late ? late + 15 : 30),
				slot_make(record_word(RECORD_TEXT, payload), 0, late + 40),
			};
			struct rig rig;

			rig_init(&rig, true);
			feed(&rig, 1, SITE_ENTER, sp + 0x10);
			assert_int_equal(call_tracker_run(rig.tracker, slots, 3 + payload,
							  (struct deadline){ 20, 20, scale }),
					 1);
			rig.now = 29;
			feed(&rig, 0, SITE_RETURN, sp);
			AUTO_FREE char *text = rig_finish(&rig);

			assert_string_equal(text, "@1 b( @10 a( @30 )=20 )unfinished=29");
		}
}

static void a_batch_ends_where_the_low_ticks_wrap(void **state)
{
	const uint64_t wrap = UINT64_C(1) << 32, sp = OWN_HIGH - 0x100;
	const struct deadline deadline = { wrap + 9, 109, UINT64_C(1) << CLOCK_SCALE_SHIFT };
	const struct slot slots[] = { slot_make(site_word(0, SITE_ENTER), sp, wrap - 5),
				      slot_make(site_word(0, SITE_RETURN), sp, wrap + 5) };
	struct rig rig;

	rig_init(&rig, true);
	assert_int_equal(call_tracker_run(rig.tracker, slots, 2, deadline), 1);
	assert_int_equal(call_tracker_run(rig.tracker, slots + 1, 1, deadline), 1);
	rig.now = deadline.ns;
	AUTO_FREE char *text = rig_finish(&rig);

	assert_string_equal(text, "@95 a( @105 )=10");
}

static void any_events_give_a_sound_trace(void **state)
{
	static const char actions[] = "++++++---->!LLCST";

	for (uint64_t round = 0; round < 300; round++) {
		uint64_t seed = round;
		struct rig rig;

		rig_init(&rig, round % 2);
		for (int i = 0; i < 200; i++) {
			char action = actions[random_below(&seed, sizeof(actions) - 1)];
			uint64_t number =
				action == 'T' ? random_below(&seed, THREADS) : random_sp(&seed);
			AUTO_FREE char *word =
				xasprintf("%c%c%lx", action,
					  (int)('a' + random_below(&seed, FUNCTIONS)), number);

			run_word(&rig, word);
		}
		free(rig_finish(&rig));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_nest),
		cmocka_unit_test(an_exit_with_no_entry_is_ignored),
		cmocka_unit_test(abandoned_calls_end_at_the_next_event_above_them),
		cmocka_unit_test(a_landing_ends_them_before_a_deeper_call),
		cmocka_unit_test(a_signal_stack_above_the_calls_ends_none),
		cmocka_unit_test(a_coroutine_is_suspended_and_resumed),
		cmocka_unit_test(a_coroutine_moves_between_threads),
		cmocka_unit_test(a_stack_in_a_frame_ends_with_it),
		cmocka_unit_test(unannounced_stacks_are_told_apart_by_distance),
		cmocka_unit_test(a_close_neighbour_is_split_off_when_the_upper_stack_resumes),
		cmocka_unit_test(events_after_the_deadline_wait_whatever_follows_them),
		cmocka_unit_test(a_batch_ends_where_the_low_ticks_wrap),
		cmocka_unit_test(any_events_give_a_sound_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
