#include "perf/sample_fields.h"

#include "base/numbers.h"

// Newer than some systems' headers.
enum {
	FORMAT_LOST = 1 << 4,
	BRANCH_COUNTERS = 1 << 19,
};

static void take_origin(struct perf_fields *fields, uint64_t type, struct perf_record *record)
{
	record->id = perf_take_if(fields, type & PERF_SAMPLE_IDENTIFIER);
	record->sample.ip = perf_take_if(fields, type & PERF_SAMPLE_IP);
	if (type & PERF_SAMPLE_TID) {
		record->pid = perf_take_id(fields);
		record->tid = perf_take_id(fields);
	}
	record->has_time = type & PERF_SAMPLE_TIME;
	record->time = perf_take_if(fields, record->has_time);
	record->sample.address = perf_take_if(fields, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		record->id = perf_take_u64(fields);
	perf_take_if(fields, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU) {
		record->cpu = perf_take_u32(fields);
		perf_take_u32(fields);
	}
}

// A group's two times come before its values, and a lone counter's after its value.
static struct perf_readings take_readings(struct perf_fields *fields, uint64_t format)
{
	unsigned times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
			 !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	unsigned before_id = 1 + times;
	uint64_t count = 1;

	if (format & PERF_FORMAT_GROUP) {
		count = perf_take_u64(fields);
		perf_take_words(fields, times, 1);
		before_id = 1;
	}

	unsigned stride = before_id + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);
	struct perf_words words = perf_take_words(fields, count, stride);

	return (struct perf_readings){ words, words.count / stride, stride,
				       format & PERF_FORMAT_ID ? before_id : 0 };
}

static struct perf_bytes take_run(struct perf_fields *fields, uint64_t size)
{
	const uint8_t *bytes = perf_take_bytes(fields, size);

	return (struct perf_bytes){ bytes, bytes ? (uint32_t)size : 0 };
}

static struct perf_words take_branches(struct perf_fields *fields, uint64_t branch_type)
{
	uint64_t count = perf_take_u64(fields);

	perf_take_if(fields, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);

	struct perf_words branches = perf_take_words(fields, count, 3);

	if (branch_type & BRANCH_COUNTERS)
		perf_take_words(fields, count, 1);
	return branches;
}

static struct perf_registers take_registers(struct perf_fields *fields, uint64_t mask)
{
	uint64_t abi = perf_take_u64(fields);

	return (struct perf_registers){
		abi, perf_take_words(fields, abi ? (uint64_t)__builtin_popcountll(mask) : 0, 1)
	};
}

static struct perf_bytes take_stack(struct perf_fields *fields)
{
	struct perf_bytes stack = take_run(fields, perf_take_u64(fields));

	stack.size = (uint32_t)smaller(stack.size, perf_take_if(fields, stack.size));
	return stack;
}

static void take_weight(struct perf_fields *fields, uint64_t type, struct perf_sample *sample)
{
	uint64_t whole =
		perf_take_if(fields, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));

	sample->weight = whole;
	if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->weight = (uint32_t)whole;
		sample->weight2 = (uint16_t)(whole >> 32);
		sample->weight3 = (uint16_t)(whole >> 48);
	}
}

// The order is that of the kernel's perf_output_sample; its header's comment misplaces the last
// few.
void perf_take_sample(struct perf_fields *fields, struct perf_record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct perf_sample *sample = &record->sample;
	uint64_t type = attr->sample_type;

	*sample = (struct perf_sample){ .period = attr->freq ? 1 : attr->sample_period };
	take_origin(fields, type, record);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = perf_take_u64(fields);
	if (type & PERF_SAMPLE_READ)
		sample->readings = take_readings(fields, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain = perf_take_words(fields, perf_take_u64(fields), 1);
	if (type & PERF_SAMPLE_RAW)
		sample->raw = take_run(fields, perf_take_u32(fields));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = take_branches(fields, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->user_registers = take_registers(fields, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER)
		sample->user_stack = take_stack(fields);
	take_weight(fields, type, sample);
	sample->data_source = perf_take_if(fields, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = perf_take_if(fields, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		sample->interrupted_registers = take_registers(fields, attr->sample_regs_intr);
	sample->physical_address = perf_take_if(fields, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = perf_take_if(fields, type & PERF_SAMPLE_CGROUP);
	sample->data_page_size = perf_take_if(fields, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = perf_take_if(fields, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		sample->aux = take_run(fields, perf_take_u64(fields));
}
