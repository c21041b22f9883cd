// The timeline is honest on every shape of trace, with any budget, and after damage.
#include "timeline_judge.h"

static const struct habits steady = { 120000, 30, 3000, 1000000, 30000 };

static void check_habits(struct habits habits, uint64_t seed, unsigned views)
{
	CLEANUP(subject_deinit) struct subject subject;

	subject_init(&subject, make_trace(&seed, habits));
	check_random_views(&subject, &seed, views);
	check_view(&subject, whole_view(&subject, 3));
	check_view(&subject, whole_view(&subject, 1600));
}

static void pictures_of_a_steady_program_are_honest(void **state)
{
	check_habits(steady, 1, 80);
}

static void pictures_of_bursts_between_long_pauses_are_honest(void **state)
{
	check_habits((struct habits){ 60000, 12, 200, 3000, 15000 }, 2, 80);
}

static void pictures_of_small_chunks_are_honest(void **state)
{
	for (uint64_t seed = 0; seed < 10; seed++)
		check_habits((struct habits){ 3000, 8, 10, 500, 40 }, seed, 60);
}

static void pictures_of_deep_stacks_are_honest(void **state)
{
	check_habits((struct habits){ 100000, 9000, 3000, 100000, 3000 }, 3, 40);
	check_habits((struct habits){ 100000, 400, 3000, 100000, 40000 }, 4, 40);
}

// Calls `change` on each chunk, and returns the file with new checksums.
static struct buffer rewritten(struct buffer file, uint64_t *random,
			       void (*change)(struct loose_chunk *, uint64_t *))
{
	struct loose_chunks chunks = split_chunks(&file);

	VECTOR_FOR_EACH(chunk, &chunks)
		change(chunk, random);

	struct buffer joined = join_chunks(&chunks);

	VECTOR_DEINIT(&chunks);
	buffer_deinit(&file);
	return joined;
}

static struct section summary_of(const struct loose_chunk *chunk)
{
	struct sections sections;

	assert_ok(sections_parse(chunk->payload, chunk->header.payload_size, &sections));
	return sections.by_tag[SECTION_SUMMARY];
}

static void hide_summary(struct loose_chunk *chunk, uint64_t *random)
{
	const uint8_t *stored = summary_of(chunk).stored;

	if (stored)
		chunk->payload[stored - chunk->payload - 10] = UINT8_MAX; // its tag
}

static void garble_summary(struct loose_chunk *chunk, uint64_t *random)
{
	struct section summary = summary_of(chunk);

	if (summary.size)
		chunk->payload[(size_t)(summary.stored - chunk->payload) +
			       random_below(random, summary.size)] ^= 1 << random_below(random, 8);
}

static void drop_at_times(struct loose_chunk *chunk, uint64_t *random)
{
	if (chunk->header.kind == CHUNK_CALLS && random_below(random, 6) == 0)
		chunk->header.kind = 0;
}

static const struct timeline_limits one_chunk_an_answer = { 0, 0, SIZE_MAX };

// With the least budget, that is one more than the readings and decodings that it takes.
static unsigned answers_needed(struct buffer file)
{
	CLEANUP(subject_deinit) struct subject subject;

	subject_init(&subject, file);
	view_timeline_limit(subject.timeline, one_chunk_an_answer);
	check_view(&subject, whole_view(&subject, 8));
	return subject.answers;
}

static void summaries_spare_the_decoding(void **state)
{
	uint64_t random = 5, same = 5;
	unsigned with = answers_needed(make_trace(&random, steady));
	unsigned without = answers_needed(rewritten(make_trace(&same, steady), NULL, hide_summary));

	assert_true(with + 3 <= without);
}

static void a_trace_without_summaries_is_refined_until_it_is_honest(void **state)
{
	CLEANUP(subject_deinit) struct subject subject;
	struct habits habits = { 40000, 20, 3000, 1000000, 3000 };
	uint64_t random = 6;

	subject_init(&subject, rewritten(make_trace(&random, habits), NULL, hide_summary));
	view_timeline_limit(subject.timeline, one_chunk_an_answer);
	check_view(&subject, whole_view(&subject, 200));
	assert_true(subject.answers > 20);
	check_random_views(&subject, &random, 20);
}

static void a_full_cache_costs_only_time(void **state)
{
	static const size_t sizes[] = { 0, 20000, 200000 };

	for (uint64_t i = 0, random = 7; i < ARRAY_LENGTH(sizes); i++) {
		CLEANUP(subject_deinit) struct subject subject;

		subject_init(&subject,
			     make_trace(&random, (struct habits){ 20000, 900, 99, 9999, 900 }));
		view_timeline_limit(subject.timeline, (struct timeline_limits){ 0, 0, sizes[i] });
		check_random_views(&subject, &random, 25);
	}
}

static void damage_shows_at_every_zoom(void **state)
{
	CLEANUP(subject_deinit) struct subject subject;
	struct habits habits = { 150000, 20, 100000, 1000000, 10000 };
	uint64_t random = 8;
	struct buffer file = rewritten(make_trace(&random, habits), &random, drop_at_times);
	struct loose_chunks chunks = split_chunks(&file);
	unsigned spoiled = 0;

	VECTOR_FOR_EACH(chunk, &chunks) {
		uint16_t kind = chunk->header.kind;

		if ((kind == CHUNK_CALLS || kind == CHUNK_SYSCALLS) && chunk->header.count > 3 &&
		    random_below(&random, 4) == 0) {
			chunk->payload[chunk->header.payload_size - 1] ^= 1;
			spoiled += summary_of(chunk).size > 0;
		}
	}
	VECTOR_DEINIT(&chunks);
	assert_true(spoiled > 0);
	subject_init(&subject, file);
	check_view(&subject, whole_view(&subject, 1));
	check_view(&subject, whole_view(&subject, 500));
	check_random_views(&subject, &random, 60);
}

static void garbled_summaries_still_give_rows_in_order(void **state)
{
	uint64_t random = 9;
	CLEANUP(buffer_deinit)
	struct buffer sound = make_trace(&random, (struct habits){ 40000, 20, 999, 99999, 99999 });

	for (int i = 0; i < 300; i++) {
		struct buffer copy = { 0 };

		buffer_put(&copy, sound.bytes, sound.size);
		copy = rewritten(copy, &random, garble_summary);

		CLEANUP(subject_deinit)
		struct subject subject = { copy, .end_ns = 3000000,
					   .timeline = timeline_over(&copy) };

		subject.request = whole_view(&subject, 1 + i % 8);
		subject.slack_ns = subject.end_ns;
		ask(&subject, 1);
		check_calls(&subject, 1, false);
		ask(&subject, 0);
		check_calls(&subject, 0, false);
	}
}

static void an_answer_names_what_it_shows(void **state)
{
	CLEANUP(buffer_deinit)
	struct buffer
		json = { 0 },
		file = bytes_from_script(
			"@10 running main( @20 read[ blocked @40 woken:timer @50 running ]=-2 "
			"@60 mark:\"<\\x01>\" mem:load,cycles=7 mem:load,cycles=9 sample:main "
			"@70 stall:5 gap:? @80 k:probe( @85 k) @90 ) exit:0");
	AUTO_DESTROY(view_timeline) struct view_timeline *timeline = timeline_over(&file);

	view_timeline_answer(
		timeline,
		&(struct timeline_request){ { 15, 115 }, 100, 0, 64, &(uint32_t){ 0 }, 1 }, &json);
	buffer_put_u8(&json, 0);
	assert_string_equal(
		(char *)json.bytes,
		"{\"from_ns\":15,\"to_ns\":115,\"width\":100,\"refining\":false,\"threads\":[{"
		"\"id\":0,"
		"\"depth\":1,\"calls\":[[10,80,0,0]],\"kernel_depth\":1,\"kernel\":[[80,5,2,0]],"
		"\"syscalls\":[20,30,0,8],\"states\":[10,10,0,0,20,20,2,0,40,10,1,0,50,25,0,4],"
		"\"stalls\":[70,5,0],\"wakeups\":[40,-1,1],\"memory\":[60,2,9],\"samples\":[60,1],"
		"\"marks\":[60,1,2],\"gaps\":[75,1,-1,3],\"process\":[90,1,4],\"losses\":[]}],"
		"\"functions\":{"
		"\"0\":{\"name\":\"main\",\"module\":\"app\",\"kernel\":false},"
		"\"2\":{\"name\":\"probe\",\"module\":\"vmlinux\",\"kernel\":true}},"
		"\"labels\":[\"read\",\"timer\",\"<\\u0001>\",\"scripted\",\"exit\"]}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_names_what_it_shows),
		cmocka_unit_test(pictures_of_a_steady_program_are_honest),
		cmocka_unit_test(pictures_of_bursts_between_long_pauses_are_honest),
		cmocka_unit_test(pictures_of_small_chunks_are_honest),
		cmocka_unit_test(pictures_of_deep_stacks_are_honest),
		cmocka_unit_test(summaries_spare_the_decoding),
		cmocka_unit_test(a_trace_without_summaries_is_refined_until_it_is_honest),
		cmocka_unit_test(a_full_cache_costs_only_time),
		cmocka_unit_test(damage_shows_at_every_zoom),
		cmocka_unit_test(garbled_summaries_still_give_rows_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
