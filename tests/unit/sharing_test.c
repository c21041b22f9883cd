// Verdicts on cache lines, and the bounds on the search for them.
#include <ctype.h>

#include "analysis/memory/profile.h"
#include "base/memory.h"
#include "trace_builder.h"
#include "unit.h"

enum {
	LINE = 0x600000,
	THREADS = 5000,
};

struct rig {
	struct trace trace;
	struct line_watch watch;
};

static void rig_init(struct rig *rig)
{
	*rig = (struct rig){ 0 };
	for (int32_t i = 0; i < THREADS; i++)
		VECTOR_PUSH(&rig->trace.threads, (struct trace_thread){ 1, 1 + i });
	line_watch_init(&rig->watch, &rig->trace);
}

static void rig_deinit(struct rig *rig)
{
	line_watch_deinit(&rig->watch);
	VECTOR_DEINIT(&rig->trace.threads);
}

static void touch(struct rig *rig, uint32_t thread, uint64_t address, bool writes)
{
	const struct memory_access access = { .address = address,
					      .known = MEMORY_ADDRESS,
					      .cpu = NO_CPU,
					      .op = writes ? MEMORY_OP_STORE : MEMORY_OP_LOAD,
					      .size = 8 };

	line_watch_add(&rig->watch, &(struct event){ .thread = thread, .memory = &access }, 1);
}

// A letter is a thread, and a capital writes. The digit after it is the byte, in fours.
static void play(struct rig *rig, const char *pattern, unsigned times)
{
	while (times--)
		for (const char *step = pattern; *step; step += 2)
			touch(rig, (uint32_t)(tolower(*step) - 'a'),
			      LINE + 4 * (uint64_t)(step[1] - '0'), isupper(*step));
}

// Of all lines, only LINE may be shared.
static const char *verdict(struct rig *rig)
{
	shared_touches touches = { 0 };
	struct shared_line line = { 0 };

	line_watch_finish(&rig->watch);
	VECTOR_FOR_EACH(watched, &rig->watch.lines)
		if (sharing_judge(&watched->history, &line, &touches))
			assert_int_equal(watched->history.address, LINE);
	VECTOR_DEINIT(&touches);
	if (!line.history)
		return "none";
	if (line.true_cost.samples && line.false_cost.samples)
		return line.is_true ? "mostly true" : "mostly false";
	return line.is_true ? "true" : "false";
}

static void each_story_gets_its_verdict(void **state)
{
	static const struct {
		const char *why, *wanted;
		struct {
			const char *pattern;
			unsigned times;
		} acts[8];
	} stories[] = {
		{ "two writers", "false", { { "A0B2", 4 } } },
		{ "a writer beside a reader", "false", { { "A0b2", 9 } } },
		{ "one counter", "true", { { "A0B0", 9 } } },
		{ "a reader of what is written", "true", { { "A0b0", 9 } } },
		{ "ranges that overlap", "true", { { "A0B1", 9 } } },
		{ "many fields, all shared", "true", { { "A0B2A4B0A2B4", 9 } } },
		{ "time slices", "false", { { "A0A0A0A0A0A0A0A0B2B2B2B2B2B2B2B2", 5 } } },
		{ "a lock and private fields", "mostly false", { { "A0B0A2B4A2B4", 9 } } },
		{ "a counter and a private field", "mostly true", { { "A0B0A0B0A2", 9 } } },
		{ "set up, shared, then summed",
		  "false",
		  { { "A0A2", 9 }, { "A0B2", 9 }, { "a0a2", 9 } } },
		{ "set up late by a sharer",
		  "false",
		  { { "C0D0", 1 }, { "A4", 9 }, { "A0b4B2a4", 9 } } },
		{ "one look at the other's field",
		  "mostly false",
		  { { "A0B2", 50 }, { "a2", 1 }, { "A0B2", 50 } } },
		{ "one thread", "none", { { "A0A2a0", 50 } } },
		{ "readers", "none", { { "a0b0c2", 50 } } },
		{ "set up, then read by all", "none", { { "A0A2", 9 }, { "a0b0c2", 50 } } },
		{ "handed over and back", "none", { { "A0", 9 }, { "B0", 9 }, { "a0", 9 } } },
		{ "one after another", "none", { { "A0A0B0B0C0C0D0D0E0E0F0F0G0G0", 1 } } },
		{ "each set up by the same thread", "none", { { "A0B0A0C0A0D0A0E0A0F0A0", 1 } } },
		{ "a stray sample", "none", { { "A0", 9 }, { "B2", 1 }, { "A0", 9 } } },
		{ "a stray write among readers",
		  "none",
		  { { "a0b0", 9 }, { "C0", 1 }, { "a0b0", 9 } } },
		{ "a block that two threads reuse",
		  "none",
		  { { "A0", 200 },
		    { "B0", 200 },
		    { "A0", 200 },
		    { "B0", 200 },
		    { "A0", 200 },
		    { "B0", 200 },
		    { "A0", 200 },
		    { "B0", 200 } } },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(stories); i++) {
		CLEANUP(rig_deinit) struct rig rig;

		rig_init(&rig);
		for (size_t k = 0; k < ARRAY_LENGTH(stories[i].acts); k++)
			play(&rig, stories[i].acts[k].pattern, stories[i].acts[k].times);

		const char *found = verdict(&rig);

		if (strcmp(found, stories[i].wanted) != 0)
			fail_msg("%s: %s, not %s", stories[i].why, found, stories[i].wanted);
	}
}

static void random_threads_are_told_apart_by_their_bytes(void **state)
{
	for (uint64_t seed = 0, random = 1; seed < 200; seed++) {
		uint64_t threads = 2 + random_below(&random, 7),
			 words = 1 + random_below(&random, 8);
		bool is_true = seed % 2;
		CLEANUP(rig_deinit) struct rig rig;

		rig_init(&rig);
		for (int i = 0; i < 2000; i++) {
			uint32_t thread = (uint32_t)random_below(&random, threads);

			touch(&rig, thread,
			      LINE + 8 * (is_true ? random_below(&random, words) : thread),
			      random_below(&random, 2));
			touch(&rig, thread,
			      LINE * (2 + (uint64_t)thread) + random_below(&random, 9000), true);
		}
		assert_string_equal(verdict(&rig), is_true ? "true" : "false");
		assert_int_equal(rig.watch.dropped_lines, 0);
	}
}

static void a_hot_line_outlasts_the_dropping_of_cold_ones(void **state)
{
	keep_to_one_core(); // so that it may look at the watch meanwhile
	for (uint32_t visitors = 1; visitors <= 3; visitors += 2) {
		CLEANUP(rig_deinit) struct rig rig;

		rig_init(&rig);
		rig.watch.slots_max = 4096;
		rig.watch.histories_size_max = 100000;
		for (uint64_t i = 1; i < 50000; i++) {
			for (uint32_t thread = 0; thread < visitors; thread++)
				touch(&rig, thread, LINE + 64 * i, true);
			play(&rig, "A0B2", i % 20 == 0);
			assert_true(rig.watch.histories_size <= 100000 &&
				    rig.watch.slot_count <= 4096);
		}
		assert_string_equal(verdict(&rig), "false");
		assert_in_range(rig.watch.dropped_lines, 45000, 50000);
	}
}

static void thousands_of_threads_on_one_stack_hide_nothing_after_them(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig);
	for (uint32_t thread = 2; thread < THREADS; thread++)
		touch(&rig, thread, LINE, true);
	play(&rig, "A0B2", 9);
	assert_string_equal(verdict(&rig), "false");
	assert_false(rig.watch.lines.items->history.is_partial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_story_gets_its_verdict),
		cmocka_unit_test(random_threads_are_told_apart_by_their_bytes),
		cmocka_unit_test(a_hot_line_outlasts_the_dropping_of_cold_ones),
		cmocka_unit_test(thousands_of_threads_on_one_stack_hide_nothing_after_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
