#include "perf/record.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "perf/sample_fields.h"

#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

enum {
	WORD = sizeof(uint64_t),
	FILE_IDENTITY_SIZE = 24, // in an MMAP2: a device and an inode, or a build id
	BUILD_ID_OFFSET = 4,
};

struct perf_event_header perf_header_at(const uint8_t *bytes, bool is_big_endian)
{
	return (struct perf_event_header){ (uint32_t)perf_number_at(bytes, 4, is_big_endian),
					   (uint16_t)perf_number_at(bytes + 4, 2, is_big_endian),
					   (uint16_t)perf_number_at(bytes + 6, 2, is_big_endian) };
}

void perf_format_build_id(char *hex, const uint8_t *id, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	uint8_t any = 0;

	for (size_t i = 0; i < size; i++) {
		hex[2 * i] = digits[id[i] >> 4];
		hex[2 * i + 1] = digits[id[i] & 15];
		any |= id[i];
	}
	hex[any ? 2 * size : 0] = '\0';
}

const char *perf_kernel_anchor(const struct perf_record *record)
{
	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL ||
	    strncmp(record->mapping.path, PERF_KERNEL_PATH, strlen(PERF_KERNEL_PATH)) != 0)
		return NULL;
	return record->mapping.path + strlen(PERF_KERNEL_PATH);
}

static size_t size_of_fields(uint64_t type)
{
	return WORD * (size_t)__builtin_popcountll(type);
}

// All events keep their id in the same place, so the first one's layout finds it. 0 if it has none.
static uint64_t peek_id(const struct perf_fields *body, const struct perf_event_attr *first,
			bool is_sample)
{
	uint64_t type = first->sample_type;
	uint64_t passed =
		is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
			  : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	size_t distance = type & PERF_SAMPLE_IDENTIFIER ? 0 : size_of_fields(type & passed);

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
	    (!is_sample && !first->sample_id_all) || distance + WORD > cursor_left(&body->in))
		return 0;
	return perf_number_at(is_sample ? body->in.next + distance : body->in.end - distance - WORD,
			      WORD, body->is_big_endian);
}

static struct error *find_event(const struct perf_events *events, const struct perf_fields *body,
				struct perf_record *record)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	if (!events->list.count)
		return cursor_error(&body->in, "it comes before any event's attributes");
	record->event = events->list.items[0];
	if (events->list.count == 1)
		return NULL;

	uint64_t id = peek_id(body, &record->event->attr, is_sample);
	const struct perf_event *event = id ? perf_events_find(events, id) : NULL;

	if (event)
		record->event = event;
	else if (id && is_sample)
		return cursor_error(&body->in, "no event has its id, %" PRIu64, id);
	return NULL;
}

static void take_mapping(struct perf_fields *fields, struct perf_record *record)
{
	struct perf_mapping *mapping = &record->mapping;

	mapping->pid = perf_take_id(fields);
	mapping->tid = perf_take_id(fields);
	mapping->start = perf_take_u64(fields);
	mapping->size = perf_take_u64(fields);
	mapping->file_offset = perf_take_u64(fields);
	mapping->is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->type == PERF_RECORD_MMAP2) {
		const uint8_t *identity = perf_take_bytes(fields, FILE_IDENTITY_SIZE);

		if (identity && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			perf_format_build_id(mapping->build_id, identity + BUILD_ID_OFFSET,
					     smaller(identity[0], PERF_BUILD_ID_MAX));
		perf_take_u64(fields); // protection and flags
	}
	mapping->path = perf_take_string(fields);
}

static void take_lineage(struct perf_fields *fields, struct perf_record *record)
{
	record->task.pid = perf_take_id(fields);
	record->task.parent_pid = perf_take_id(fields);
	record->task.tid = perf_take_id(fields);
	record->task.parent_tid = perf_take_id(fields);
	record->time = perf_take_u64(fields);
	record->has_time = true;
}

static void take_ksymbol(struct perf_fields *fields, struct perf_record *record)
{
	record->ksymbol.address = perf_take_u64(fields);
	record->ksymbol.size = perf_take_u32(fields);
	record->ksymbol.type = perf_take_u16(fields);
	record->ksymbol.flags = perf_take_u16(fields);
	record->ksymbol.name = perf_take_string(fields);
}

static void take_body(struct perf_fields *fields, struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mapping(fields, record);
		break;
	case PERF_RECORD_COMM:
		record->comm.pid = perf_take_id(fields);
		record->comm.tid = perf_take_id(fields);
		record->comm.name = perf_take_string(fields);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_lineage(fields, record);
		break;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->task.pid = perf_take_id(fields);
		record->task.tid = perf_take_id(fields);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		perf_take_if(fields, record->type == PERF_RECORD_LOST); // an id
		record->lost = perf_take_u64(fields);
		break;
	case PERF_RECORD_AUX:
		record->aux.offset = perf_take_u64(fields);
		record->aux.size = perf_take_u64(fields);
		record->aux.flags = perf_take_u64(fields);
		break;
	case PERF_RECORD_KSYMBOL:
		take_ksymbol(fields, record);
		break;
	default:
		break;
	}
}

// Some tools leave it out of the records that they make up.
static void take_trailer(struct perf_fields *fields, struct perf_record *record)
{
	uint64_t type = record->event->attr.sample_type;
	size_t size = size_of_fields(type & TRAILER_FIELDS);

	if (!record->event->attr.sample_id_all || size > cursor_left(&fields->in))
		return;
	perf_take_bytes(fields, cursor_left(&fields->in) - size);
	if (type & PERF_SAMPLE_TID) {
		record->pid = perf_take_id(fields);
		record->tid = perf_take_id(fields);
	}
	if (type & PERF_SAMPLE_TIME) {
		record->time = perf_take_u64(fields);
		record->has_time = true;
	}
	record->id = perf_take_if(fields, type & PERF_SAMPLE_ID);
	perf_take_if(fields, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU) {
		record->cpu = perf_take_u32(fields);
		perf_take_u32(fields);
	}
	if (type & PERF_SAMPLE_IDENTIFIER)
		record->id = perf_take_u64(fields);
}

struct error *perf_record_parse(const struct perf_events *events, const void *bytes, size_t size,
				struct perf_record *record)
{
	struct perf_fields fields =
		perf_fields_over(bytes, size, events->is_big_endian, "a record");

	*record = (struct perf_record){ .pid = -1, .tid = -1, .cpu = PERF_NO_CPU, .sample = { 0 } };
	record->type = perf_take_u32(&fields);
	record->misc = perf_take_u16(&fields);
	perf_take_u16(&fields);
	TRY(fields.error);
	TRY(find_event(events, &fields, record));
	if (record->type == PERF_RECORD_SAMPLE) {
		perf_take_sample(&fields, record);
	} else {
		take_body(&fields, record);
		take_trailer(&fields, record);
	}
	// perf's other way to say that there is none.
	if (record->time == UINT64_MAX)
		record->time = 0;
	return fields.error;
}
