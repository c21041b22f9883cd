#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "perf/record.h"
#include "perf/schedule.h"
#include "unit.h"

enum {
	ROUNDS = 3000,
	FORMAT_LOST = 1 << 4,
	BRANCH_COUNTERS = 1 << 19,
};

// Writes a record as the kernel does, and notes what a parser must find in it.
struct maker {
	uint64_t seed;
	bool is_big_endian;
	struct perf_event_attr attr;
	struct buffer bytes;
	struct perf_record wanted;
	uint64_t last_reading, last_reading_id, last_frame, last_branch, last_register;
};

static uint64_t put(struct maker *maker, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		buffer_put_u8(&maker->bytes,
			      (uint8_t)(value >> 8 * (maker->is_big_endian ? size - 1 - i : i)));
	return value;
}

// Returns the last, or 0.
static uint64_t put_any(struct maker *maker, uint64_t count)
{
	uint64_t last = 0;

	while (count--)
		last = put(maker, random_next(&maker->seed) >> 1 | 1, 8);
	return last;
}

static bool has(const struct maker *maker, uint64_t field)
{
	return maker->attr.sample_type & field;
}

static uint32_t put_count(struct maker *maker, size_t size)
{
	return (uint32_t)put(maker, random_below(&maker->seed, 4), size);
}

static void put_task_and_time(struct maker *maker)
{
	if (has(maker, PERF_SAMPLE_TID)) {
		maker->wanted.pid = (int32_t)put(maker, random_below(&maker->seed, 1 << 22), 4);
		maker->wanted.tid = (int32_t)put(maker, random_below(&maker->seed, 1 << 22), 4);
	}
	maker->wanted.time = put_any(maker, has(maker, PERF_SAMPLE_TIME));
}

static void put_id(struct maker *maker, uint64_t field)
{
	if (has(maker, field))
		maker->wanted.id = put(maker, 2, 8);
}

static void put_ids_and_cpu(struct maker *maker)
{
	put_id(maker, PERF_SAMPLE_ID);
	put_any(maker, has(maker, PERF_SAMPLE_STREAM_ID));
	if (has(maker, PERF_SAMPLE_CPU)) {
		maker->wanted.cpu = put_count(maker, 4);
		put(maker, 0, 4);
	}
}

static void put_readings(struct maker *maker)
{
	uint64_t format = maker->attr.read_format;
	bool is_group = format & PERF_FORMAT_GROUP;
	uint64_t times = (format & 1) + (format >> 1 & 1);
	uint32_t count = maker->wanted.sample.readings.count = is_group ? put_count(maker, 8) : 1;

	put_any(maker, is_group ? times : 0);
	while (count--) {
		maker->last_reading = put_any(maker, 1);
		put_any(maker, is_group ? 0 : times);
		maker->last_reading_id = put_any(maker, !!(format & PERF_FORMAT_ID));
		put_any(maker, !!(format & FORMAT_LOST));
	}
}

static void put_branches(struct maker *maker)
{
	uint64_t count = put_count(maker, 8);

	put_any(maker, !!(maker->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX));
	maker->last_branch = put_any(maker, 3 * count);
	put_any(maker, maker->attr.branch_sample_type & BRANCH_COUNTERS ? count : 0);
}

static uint64_t put_registers(struct maker *maker, uint64_t mask)
{
	return put_any(maker, put_count(maker, 8) ? (uint64_t)__builtin_popcountll(mask) : 0);
}

static uint32_t put_run(struct maker *maker)
{
	uint64_t words = random_below(&maker->seed, 3);

	put(maker, 8 * words, 8);
	put_any(maker, words);
	return (uint32_t)(8 * words);
}

static void put_lists(struct maker *maker)
{
	struct perf_sample *sample = &maker->wanted.sample;

	if (has(maker, PERF_SAMPLE_READ))
		put_readings(maker);
	if (has(maker, PERF_SAMPLE_CALLCHAIN))
		maker->last_frame = put_any(maker, put_count(maker, 8));
	if (has(maker, PERF_SAMPLE_RAW)) {
		sample->raw.size = (uint32_t)put(maker, 4, 4);
		put(maker, 0, 4);
	}
	if (has(maker, PERF_SAMPLE_BRANCH_STACK))
		put_branches(maker);
	if (has(maker, PERF_SAMPLE_REGS_USER))
		maker->last_register = put_registers(maker, maker->attr.sample_regs_user);
	if (has(maker, PERF_SAMPLE_STACK_USER) && put_run(maker))
		sample->user_stack.size = put_count(maker, 8);
}

static void put_sample(struct maker *maker)
{
	struct perf_sample *sample = &maker->wanted.sample;

	put_id(maker, PERF_SAMPLE_IDENTIFIER);
	sample->ip = put_any(maker, has(maker, PERF_SAMPLE_IP));
	put_task_and_time(maker);
	sample->address = put_any(maker, has(maker, PERF_SAMPLE_ADDR));
	put_ids_and_cpu(maker);
	sample->period =
		put_any(maker, has(maker, PERF_SAMPLE_PERIOD)) ?: maker->attr.sample_period;
	put_lists(maker);
	sample->weight = put_any(maker, has(maker, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	sample->data_source = put_any(maker, has(maker, PERF_SAMPLE_DATA_SRC));
	sample->transaction = put_any(maker, has(maker, PERF_SAMPLE_TRANSACTION));
	if (has(maker, PERF_SAMPLE_REGS_INTR))
		put_registers(maker, maker->attr.sample_regs_intr);
	sample->physical_address = put_any(maker, has(maker, PERF_SAMPLE_PHYS_ADDR));
	sample->cgroup = put_any(maker, has(maker, PERF_SAMPLE_CGROUP));
	sample->data_page_size = put_any(maker, has(maker, PERF_SAMPLE_DATA_PAGE_SIZE));
	sample->code_page_size = put_any(maker, has(maker, PERF_SAMPLE_CODE_PAGE_SIZE));
	if (has(maker, PERF_SAMPLE_AUX))
		sample->aux.size = put_run(maker);
}

// Its records are those of the second of two events with the same layout.
static struct maker begin_record(uint64_t seed, uint32_t type, struct perf_events *events)
{
	struct maker maker = { seed, seed % 2,
			       .wanted = { .pid = -1, .tid = -1, .cpu = PERF_NO_CPU } };

	maker.attr.sample_period = 77;
	maker.attr.sample_id_all = 1;
	maker.attr.sample_type =
		random_below(&maker.seed, (uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1);
	maker.attr.read_format = random_below(&maker.seed, (uint64_t)FORMAT_LOST << 1);
	maker.attr.branch_sample_type = random_next(&maker.seed);
	maker.attr.sample_regs_user = random_any_width(&maker.seed);
	maker.attr.sample_regs_intr = random_any_width(&maker.seed);
	events->is_big_endian = maker.is_big_endian;
	for (uint64_t id = 1; id <= 2; id++)
		perf_events_add_id(events, perf_events_add(events, &maker.attr, NULL), id);
	put(&maker, type, 4);
	put(&maker, PERF_RECORD_MISC_USER, 2);
	put(&maker, 0, 2);
	return maker;
}

static void check_origin(const struct maker *maker, const struct perf_record *found)
{
	assert_int_equal(found->misc, PERF_RECORD_MISC_USER);
	assert_int_equal(found->event->index, maker->wanted.id == 2);
	assert_int_equal(found->pid, maker->wanted.pid);
	assert_int_equal(found->tid, maker->wanted.tid);
	assert_int_equal(found->cpu, maker->wanted.cpu);
	assert_int_equal(found->time, maker->wanted.time);
	assert_int_equal(found->has_time, has(maker, PERF_SAMPLE_TIME));
}

static uint64_t last_word(const struct perf_words *words)
{
	return words->count ? perf_word(words, words->count - 1) : 0;
}

static void check_lists(const struct maker *maker, const struct perf_sample *found)
{
	const struct perf_readings *readings = &found->readings;
	size_t last = (size_t)(readings->count - 1) * readings->stride;

	assert_int_equal(readings->count, maker->wanted.sample.readings.count);
	if (readings->count) {
		assert_int_equal(perf_word(&readings->words, last), maker->last_reading);
		assert_int_equal(readings->id_offset
					 ? perf_word(&readings->words, last + readings->id_offset)
					 : 0,
				 maker->last_reading_id);
	}
	assert_int_equal(last_word(&found->chain), maker->last_frame);
	assert_int_equal(last_word(&found->branches), maker->last_branch);
	assert_int_equal(last_word(&found->user_registers.values), maker->last_register);
}

static void check_sample(const struct perf_sample *wanted, const struct perf_sample *found)
{
	assert_int_equal(found->ip, wanted->ip);
	assert_int_equal(found->address, wanted->address);
	assert_int_equal(found->period, wanted->period);
	assert_int_equal(found->raw.size, wanted->raw.size);
	assert_int_equal(found->user_stack.size, wanted->user_stack.size);
	assert_int_equal(found->weight + ((uint64_t)found->weight2 << 32) +
				 ((uint64_t)found->weight3 << 48),
			 wanted->weight);
	assert_int_equal(found->data_source, wanted->data_source);
	assert_int_equal(found->transaction, wanted->transaction);
	assert_int_equal(found->physical_address, wanted->physical_address);
	assert_int_equal(found->cgroup, wanted->cgroup);
	assert_int_equal(found->data_page_size, wanted->data_page_size);
	assert_int_equal(found->code_page_size, wanted->code_page_size);
	assert_int_equal(found->aux.size, wanted->aux.size);
}

static void test_any_sample_is_read_whole_and_no_cut_one_is(void **state)
{
	for (uint64_t seed = 0; seed < ROUNDS; seed++) {
		CLEANUP(perf_events_deinit) struct perf_events events = { 0 };
		struct maker maker = begin_record(seed, PERF_RECORD_SAMPLE, &events);
		struct perf_record found;

		put_sample(&maker);
		assert_ok(perf_record_parse(&events, maker.bytes.bytes, maker.bytes.size, &found));
		check_origin(&maker, &found);
		check_sample(&maker.wanted.sample, &found.sample);
		check_lists(&maker, &found.sample);
		assert_fails(perf_record_parse(&events, maker.bytes.bytes,
					       random_below(&maker.seed, maker.bytes.size), &found),
			     "ends early");
		buffer_deinit(&maker.bytes);
	}
}

static void test_any_trailer_is_read(void **state)
{
	for (uint64_t seed = 0; seed < ROUNDS; seed++) {
		CLEANUP(perf_events_deinit) struct perf_events events = { 0 };
		struct maker maker = begin_record(seed, PERF_RECORD_COMM, &events);
		struct perf_record found;

		put(&maker, 5, 4);
		put(&maker, 6, 4);
		buffer_put(&maker.bytes, "name\0\0\0", 8);
		put_task_and_time(&maker);
		put_ids_and_cpu(&maker);
		put_id(&maker, PERF_SAMPLE_IDENTIFIER);
		assert_ok(perf_record_parse(&events, maker.bytes.bytes, maker.bytes.size, &found));
		check_origin(&maker, &found);
		assert_int_equal(found.comm.tid, 6);
		assert_string_equal(found.comm.name, "name");
		buffer_deinit(&maker.bytes);
	}
}

static void test_big_endian_attributes_keep_their_bit_fields(void **state)
{
	// It is disabled, precise_ip is 2, and it has sample_id_all.
	static const uint8_t bytes[PERF_ATTR_SIZE_VER5 + 1] = {
		[3] = 1, [7] = PERF_ATTR_SIZE_VER5, [15] = 9, [40] = 0x80, 0x01, 0x20, [108] = 1, 2,
	};
	struct cursor in = cursor_over(bytes, sizeof(bytes), "attributes");
	const struct perf_event_attr wanted = { 1,
						PERF_ATTR_SIZE_VER5,
						9,
						.disabled = 1,
						.precise_ip = 2,
						.sample_id_all = 1,
						.sample_max_stack = 0x102 };
	struct perf_event_attr found;

	assert_ok(perf_attr_read(&in, true, &found));
	assert_memory_equal(&found, &wanted, sizeof(found));
	assert_int_equal(cursor_left(&in), 1);
}

static int32_t tid_at(const struct perf_schedule *schedule, uint64_t time_ns, enum pt_moment moment)
{
	return perf_schedule_find(schedule, 1, time_ns, moment).tid;
}

static void test_the_schedule_answers_by_the_moment(void **state)
{
	CLEANUP(perf_schedule_deinit) struct perf_schedule schedule = { 0 };

	assert_int_equal(tid_at(&schedule, 5, PT_MOMENT_RUNNING), -1);
	perf_schedule_add(&schedule, 1, 100, (struct pt_task){ 1, 1 });
	perf_schedule_add(&schedule, 1, 200, NOBODY);
	perf_schedule_add(&schedule, 1, 300, (struct pt_task){ 2, 2 });
	perf_schedule_add(&schedule, 1, 400, (struct pt_task){ 3, 3 });
	perf_schedule_extend(&schedule, 1, 410, 2);
	assert_int_equal(tid_at(&schedule, 5, PT_MOMENT_ENABLED), 1);
	assert_int_equal(tid_at(&schedule, 199, PT_MOMENT_ENABLED), 1);
	assert_int_equal(tid_at(&schedule, 201, PT_MOMENT_RUNNING), 1);
	assert_int_equal(tid_at(&schedule, 201, PT_MOMENT_ENABLED), 2);
	assert_int_equal(tid_at(&schedule, 299, PT_MOMENT_RUNNING), 2);
	assert_int_equal(tid_at(&schedule, 301, PT_MOMENT_SWITCHING), 2);
	assert_int_equal(tid_at(&schedule, 405, PT_MOMENT_SWITCHING), 3);
	assert_int_equal(tid_at(&schedule, 405, PT_MOMENT_RUNNING), 2);
	perf_schedule_forget_before(&schedule, 405);
	assert_int_equal(schedule.cpus.items[1].list.count, 3);
	assert_int_equal(tid_at(&schedule, 405, PT_MOMENT_RUNNING), 2);
	assert_int_equal(tid_at(&schedule, 999, PT_MOMENT_RUNNING), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_sample_is_read_whole_and_no_cut_one_is),
		cmocka_unit_test(test_any_trailer_is_read),
		cmocka_unit_test(test_big_endian_attributes_keep_their_bit_fields),
		cmocka_unit_test(test_the_schedule_answers_by_the_moment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
