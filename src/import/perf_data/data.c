#include "import/perf_data/data.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "perf/fields.h"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	HEADER_SIZE_WITHOUT_FEATURES = 72,
	FEATURE_WORDS = 4,
	SECTION_SIZE = 16,
	ATTR_SIZE_MAX = 4096,
	IDS_SIZE_MAX = 256 << 20, // of all events together
	FEATURE_SIZE_MAX = 256 << 20,
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t size, attr_size;
	struct section attrs, records;
	uint64_t features[FEATURE_WORDS];
};

bool perf_data_has_magic(const struct buffer *head)
{
	// The second is the first as a big-endian number, and the third is from before Linux 3.4.
	return head->size >= MAGIC_SIZE && (memcmp(head->bytes, "PERFILE2", MAGIC_SIZE) == 0 ||
					    memcmp(head->bytes, "2ELIFREP", MAGIC_SIZE) == 0 ||
					    memcmp(head->bytes, "PERFFILE", MAGIC_SIZE) == 0);
}

static struct section take_section(struct perf_fields *fields)
{
	uint64_t offset = perf_take_u64(fields);

	return (struct section){ offset, perf_take_u64(fields) };
}

// They are an array of longs, of a size that the file does not tell. Every file names its host.
static void take_feature_bits(struct perf_fields *fields, uint64_t bits[FEATURE_WORDS])
{
	for (size_t i = 0; i < FEATURE_WORDS; i++)
		bits[i] = perf_take_u64(fields);
	if (!fields->is_big_endian || bits[0] >> FEATURE_HOSTNAME & 1 ||
	    !(bits[0] >> (32 + FEATURE_HOSTNAME) & 1))
		return;
	for (size_t i = 0; i < FEATURE_WORDS; i++)
		bits[i] = bits[i] << 32 | bits[i] >> 32;
}

static struct error *read_header(struct perf_data *data, struct file_header *header)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	if (!import_read_at(data->parts.items[0].fd, 0, 2 * sizeof(*header), &bytes))
		return error_errno("cannot read its header");
	// The header is small, so only a big-endian size starts with 0.
	data->events.is_big_endian = bytes.size > MAGIC_SIZE && !bytes.bytes[MAGIC_SIZE];

	struct perf_fields fields =
		perf_fields_over(bytes.bytes, bytes.size, data->events.is_big_endian, "its header");

	perf_take_bytes(&fields, MAGIC_SIZE);
	header->size = perf_take_u64(&fields);
	if (header->size == PIPE_HEADER_SIZE || fields.error)
		return fields.error;
	if (header->size < HEADER_SIZE_WITHOUT_FEATURES || header->size > ATTR_SIZE_MAX)
		return error_new("its header cannot have %" PRIu64 " bytes", header->size);
	header->attr_size = perf_take_u64(&fields);
	header->attrs = take_section(&fields);
	header->records = take_section(&fields);
	take_section(&fields);
	if (header->size > HEADER_SIZE_WITHOUT_FEATURES)
		take_feature_bits(&fields, header->features);
	return fields.error;
}

static struct error *read_section(const struct perf_data *data, struct section section,
				  uint64_t most, const char *what, struct buffer *bytes)
{
	const struct perf_part *main = &data->parts.items[0];

	bytes->size = 0;
	if (section.offset > main->end || section.size > main->end - section.offset)
		return error_new("%s lie past its end", what);
	if (section.size > most)
		return error_new("%s have %" PRIu64 " bytes, which is over the limit", what,
				 section.size);
	if (!import_read_at(main->fd, section.offset, section.size, bytes))
		return error_errno("cannot read %s", what);
	return NULL;
}

struct error *perf_data_add_event(struct perf_data *data, struct cursor *in,
				  struct perf_event **event)
{
	struct perf_event_attr attr;

	if (data->events.list.count == PERF_EVENTS_MAX)
		return error_new("it has over %d events, which is the limit", PERF_EVENTS_MAX);
	TRY(perf_attr_read(in, data->events.is_big_endian, &attr));
	*event = perf_events_add(&data->events, &attr, NULL);
	return NULL;
}

void perf_data_add_ids(struct perf_data *data, const struct perf_event *event, struct cursor *in)
{
	const struct perf_words ids = { in->next, (uint32_t)(cursor_left(in) / sizeof(uint64_t)),
					data->events.is_big_endian };

	for (size_t i = 0; i < ids.count; i++)
		perf_events_add_id(&data->events, event, perf_word(&ids, i));
}

// Each has its attributes, and ends with the section of its ids.
static struct error *read_event(struct perf_data *data, struct section place, uint64_t *ids_left)
{
	static const char what[] = "its events' attributes";
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	struct perf_event *event;

	TRY(read_section(data, place, ATTR_SIZE_MAX, what, &bytes));

	struct perf_fields fields =
		perf_fields_over(bytes.bytes, bytes.size, data->events.is_big_endian, what);
	struct cursor in = fields.in;

	perf_take_bytes(&fields, place.size - SECTION_SIZE);

	struct section ids = take_section(&fields);

	TRY(fields.error);
	TRY(perf_data_add_event(data, &in, &event));
	TRY(read_section(data, ids, *ids_left, "its events' ids", &bytes));
	*ids_left -= ids.size;
	in = cursor_over(bytes.bytes, bytes.size, what);
	perf_data_add_ids(data, event, &in);
	return NULL;
}

static struct error *read_events(struct perf_data *data, const struct file_header *header)
{
	uint64_t ids_left = smaller(IDS_SIZE_MAX, data->parts.items[0].end);

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return error_new("an event's attributes cannot have %" PRIu64 " bytes",
				 header->attr_size);
	for (uint64_t i = 0; i < header->attrs.size / header->attr_size; i++)
		TRY(read_event(data,
			       (struct section){ header->attrs.offset + i * header->attr_size,
						 header->attr_size },
			       &ids_left));
	return NULL;
}

static struct error *read_feature(struct perf_data *data, unsigned feature, uint64_t entry_offset)
{
	static const char what[] = "its closing notes";
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	TRY(read_section(data, (struct section){ entry_offset, SECTION_SIZE }, SECTION_SIZE, what,
			 &bytes));

	struct perf_fields fields =
		perf_fields_over(bytes.bytes, bytes.size, data->events.is_big_endian, what);
	struct section section = take_section(&fields);

	TRY(fields.error);
	TRY(read_section(data, section, FEATURE_SIZE_MAX, what, &bytes));
	return perf_facts_take(&data->facts, &data->events, feature, bytes.bytes, bytes.size);
}

// A table after the records has a section for each bit that is set.
static void read_features(struct perf_data *data, const struct file_header *header)
{
	uint64_t offset = header->records.offset + header->records.size;

	for (unsigned bit = 0; bit < 64 * FEATURE_WORDS; bit++) {
		if (!(header->features[bit / 64] >> bit % 64 & 1))
			continue;
		if (perf_facts_want(bit))
			data->facts.trouble =
				error_first(data->facts.trouble, read_feature(data, bit, offset));
		offset += SECTION_SIZE;
	}
}

static struct error *read_file_form(struct perf_data *data, const struct file_header *header)
{
	struct perf_part *main = &data->parts.items[0];

	TRY(read_events(data, header));
	if (header->records.offset > main->end)
		return error_new("its records lie past its end");
	main->start = header->records.offset;
	// perf writes their size last, so one that was killed leaves 0.
	main->is_unfinished =
		!header->records.size || header->records.size > main->end - main->start;
	if (main->is_unfinished)
		return NULL;
	read_features(data, header);
	main->end = main->start + header->records.size;
	return NULL;
}

static struct error *add_folder(struct perf_data *data, const char *folder, const char *prefix)
{
	AUTO_FREE char *kcore_dir = xasprintf("%s/kcore_dir", folder);
	CLEANUP(number_list_deinit) number_list numbers = { 0 };

	if (access(kcore_dir, F_OK) == 0)
		data->kcore_dir = TAKE(kcore_dir);
	TRY(import_list_numbered(prefix, &numbers));
	VECTOR_FOR_EACH(number, &numbers) {
		AUTO_FREE char *name = xasprintf("%s.%d", prefix, *number);
		struct perf_part part = { 0 };

		TRY(import_open_file(name, &part.fd, &part.end));
		part.name = TAKE(name);
		VECTOR_PUSH(&data->parts, part);
	}
	if (numbers.count)
		data->missing_parts = (size_t)*VECTOR_LAST(&numbers) + 1 - numbers.count;
	return NULL;
}

static struct error *read_main(struct perf_data *data)
{
	struct file_header header = { 0 };

	TRY(read_header(data, &header));
	data->is_piped = header.size == PIPE_HEADER_SIZE;
	data->parts.items[0].start = PIPE_HEADER_SIZE;
	return data->is_piped ? NULL : read_file_form(data, &header);
}

struct error *perf_data_init(struct perf_data *data, struct import_input *input)
{
	*data = (struct perf_data){ 0 };
	VECTOR_PUSH(&data->parts, (struct perf_part){ xstrdup(input->name), take_fd(&input->fd),
						      .end = input->size });
	TRY(error_remedy(error_context(read_main(data), "%s is cut or damaged", input->name),
			 "copy it again, or record again"));
	if (input->folder)
		TRY(add_folder(data, input->folder, input->name));
	if (data->facts.has_more_parts && data->parts.count == 1)
		return error_remedy(
			error_new("%s is only the first file of a recording", input->name),
			"name the folder that holds it, with data.0 and the rest");
	return NULL;
}

void perf_data_deinit(struct perf_data *data)
{
	VECTOR_FOR_EACH(part, &data->parts) {
		close(part->fd);
		free(part->name);
		VECTOR_DEINIT(&part->floors);
	}
	VECTOR_DEINIT(&data->parts);
	perf_events_deinit(&data->events);
	perf_facts_deinit(&data->facts);
	free(data->kcore_dir);
}

uint64_t perf_data_size(const struct perf_data *data)
{
	uint64_t size = 0;

	VECTOR_FOR_EACH(part, &data->parts)
		size += part->end - part->start;
	return size;
}
