#include "import/perf_data/facts.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "perf/fields.h"

enum {
	BUILD_ID_ROOM = 24,
	MISC_BUILD_ID_HAS_SIZE = 1 << 15,
	CLOCK_VERSION = 1,
};

struct reading {
	struct perf_facts *facts;
	struct perf_events *events;
	struct perf_fields fields;
};

void perf_facts_deinit(struct perf_facts *facts)
{
	free(facts->host);
	free(facts->release);
	free(facts->arch);
	free(facts->cpu_id);
	free(facts->command);
	VECTOR_FOR_EACH(id, &facts->build_ids)
		free(id->path);
	VECTOR_DEINIT(&facts->build_ids);
	error_free(facts->trouble);
}

// Leaves `*text` as it is after a failure.
static void take_text(struct perf_fields *fields, char **text)
{
	uint32_t size = perf_take_u32(fields);
	const uint8_t *bytes = perf_take_bytes(fields, size);

	if (!bytes)
		return;
	free(*text);
	*text = xstrndup((const char *)bytes, size);
}

static void take_host(struct reading *reading)
{
	take_text(&reading->fields, &reading->facts->host);
}

static void take_release(struct reading *reading)
{
	take_text(&reading->fields, &reading->facts->release);
}

static void take_arch(struct reading *reading)
{
	take_text(&reading->fields, &reading->facts->arch);
}

static void take_cpu_id(struct reading *reading)
{
	take_text(&reading->fields, &reading->facts->cpu_id);
}

static void take_command(struct reading *reading)
{
	struct buffer line = { 0 };

	for (uint32_t left = perf_take_u32(&reading->fields); left; left--) {
		AUTO_FREE char *word = NULL;

		take_text(&reading->fields, &word);
		if (!word)
			break;
		if (line.size)
			buffer_put_u8(&line, ' ');
		buffer_put_shell_word(&line, word);
	}
	buffer_put_u8(&line, 0);
	free(reading->facts->command);
	reading->facts->command = (char *)line.bytes;
}

static void take_event_names(struct reading *reading)
{
	struct perf_fields *fields = &reading->fields;
	const struct perf_events *events = reading->events;
	uint32_t count = perf_take_u32(fields), attr_size = perf_take_u32(fields);

	for (uint32_t i = 0; i < count && !fields->error; i++) {
		AUTO_FREE char *name = NULL;

		perf_take_bytes(fields, attr_size);

		uint32_t id_count = perf_take_u32(fields);

		take_text(fields, &name);

		struct perf_words ids = perf_take_words(fields, id_count, 1);
		struct perf_event *event =
			ids.count ? perf_events_find(events, perf_word(&ids, 0)) : NULL;

		if (!event && count == events->list.count)
			event = events->list.items[i];
		if (event && name && *name) {
			free(event->name);
			event->name = TAKE(name);
		}
	}
}

// Before Linux 5.10 a short id was padded with zeroes, and its size was not kept.
static size_t build_id_size(const uint8_t *id, uint16_t misc)
{
	size_t size = PERF_BUILD_ID_MAX;

	if (misc & MISC_BUILD_ID_HAS_SIZE)
		return smaller(id[PERF_BUILD_ID_MAX], PERF_BUILD_ID_MAX);
	while (size && !perf_number_at(id + size - 4, 4, false))
		size -= 4;
	return size;
}

// Where perf found a vmlinux, it lists the kernel under that file's path.
static bool is_the_kernel(const char *path, unsigned mode)
{
	return mode == PERF_RECORD_MISC_KERNEL && (*path == '/' || strstr(path, "vmlinux")) &&
	       !strstr(path, ".ko");
}

static void take_build_id(struct reading *reading)
{
	struct perf_fields *fields = &reading->fields;
	const uint8_t *start = perf_take_bytes(fields, PERF_HEADER_SIZE + sizeof(int32_t));
	const uint8_t *id = perf_take_bytes(fields, BUILD_ID_ROOM);

	if (!id)
		return;

	struct perf_event_header header = perf_header_at(start, fields->is_big_endian);
	size_t path_size = header.size - (size_t)(fields->in.next - start);
	const uint8_t *path = perf_take_bytes(fields, path_size);
	unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct listed_build_id listed = { 0 };

	perf_format_build_id(listed.hex, id, build_id_size(id, header.misc));
	if (!path || !*listed.hex || mode > PERF_RECORD_MISC_USER)
		return;
	listed.path = xstrndup((const char *)path, path_size);
	if (is_the_kernel(listed.path, mode)) {
		free(listed.path);
		listed.path = xstrdup(PERF_KERNEL_PATH);
	}
	VECTOR_PUSH(&reading->facts->build_ids, listed);
}

static void take_build_ids(struct reading *reading)
{
	while (cursor_left(&reading->fields.in) && !reading->fields.error)
		take_build_id(reading);
}

static void take_folder(struct reading *reading)
{
	// In version 0 the folder has one file of records.
	reading->facts->has_more_parts = perf_take_u64(&reading->fields) > 0;
}

static void take_clock(struct reading *reading)
{
	if (perf_take_u32(&reading->fields) != CLOCK_VERSION)
		return;
	perf_take_u32(&reading->fields); // which clock it is
	reading->facts->realtime_ns = perf_take_u64(&reading->fields);
	reading->facts->clock_ns = perf_take_u64(&reading->fields);
}

static void (*const takers[])(struct reading *) = {
	[FEATURE_BUILD_IDS] = take_build_ids,
	[FEATURE_HOSTNAME] = take_host,
	[FEATURE_RELEASE] = take_release,
	[FEATURE_ARCH] = take_arch,
	[FEATURE_CPU_ID] = take_cpu_id,
	[FEATURE_COMMAND] = take_command,
	[FEATURE_EVENT_NAMES] = take_event_names,
	[FEATURE_FOLDER] = take_folder,
	[FEATURE_CLOCK] = take_clock,
};

bool perf_facts_want(uint64_t feature)
{
	return feature < ARRAY_LENGTH(takers) && takers[feature];
}

struct error *perf_facts_take(struct perf_facts *facts, struct perf_events *events,
			      uint64_t feature, const uint8_t *bytes, size_t size)
{
	struct reading reading = { facts, events,
				   perf_fields_over(bytes, size, events->is_big_endian,
						    "one of its notes") };

	// One that perf could not fill is empty.
	if (size && perf_facts_want(feature))
		takers[feature](&reading);
	return reading.fields.error;
}

const char *perf_facts_kernel_build_id(const struct perf_facts *facts)
{
	VECTOR_FOR_EACH(id, &facts->build_ids)
		if (strcmp(id->path, PERF_KERNEL_PATH) == 0)
			return id->hex;
	return NULL;
}
