#include "memory_script.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "trace/file/chunk.h"
#include "trace/write/memory_writer.h"

enum {
	OBJECT_SIZE = 256,
};

static uint64_t *entry_of(struct trace_builder *builder, const char *key, const char *name)
{
	return map_insert(&builder->memory_entries,
			  checksum(key, strlen(key)) * 3 + checksum(name, strlen(name)));
}

static uint32_t sampler_number(struct trace_builder *builder, const char *name)
{
	bool is_timer = strcmp(name, "timer") == 0;
	const struct trace_sampler sampler = { is_timer ? ROUTE_TIMER : ROUTE_SPE, "scripted",
					       is_timer ? NS_PER_MS : 0,
					       strcmp(name, "filtered") ? 0 : 30, 64 };
	uint64_t *entry = entry_of(builder, "via", name);

	if (!*entry)
		*entry = trace_writer_add_sampler(builder->writer, &sampler) + 1;
	return (uint32_t)*entry - 1;
}

static uint32_t site_number(struct trace_builder *builder, const char *name)
{
	AUTO_FREE char *function = xstrndup(name, strcspn(name, ":"));
	const char *colon = strchr(name, ':');
	const struct trace_site site = { trace_builder_function(builder, function),
					 colon ? "/src/app.c" : NULL,
					 colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0 };
	uint64_t *entry = entry_of(builder, "in", name);

	if (!*entry)
		*entry = trace_writer_add_site(builder->writer, &site) + 1;
	return (uint32_t)*entry - 1;
}

static void set_data(struct trace_builder *builder, struct memory_access *access, const char *key,
		     const char *name)
{
	uint64_t *entry = entry_of(builder, key, name);
	struct trace_object object = { OBJECT_GLOBAL, name, "app", OBJECT_SIZE };
	const struct trace_field field = { access->object, name, access->offset, access->size };

	if (strcmp(key, "field") == 0) {
		*entry = *entry ?: trace_writer_add_field(builder->writer, &field) + 1;
		access->field = (uint32_t)*entry - 1;
		return;
	}
	while (strcmp(key, object_kind_name(object.kind)) != 0)
		require_ok(++object.kind < OBJECT_KINDS ? NULL : error_new("no key '%s'", key));
	*entry = *entry ?: trace_writer_add_object(builder->writer, &object) + 1;
	access->object = (uint32_t)*entry - 1;
}

static bool set_known(struct memory_access *access, const char *key, uint64_t number)
{
	static const struct {
		const char *key;
		enum memory_detail detail;
	} keys[] = {
		{ "at", MEMORY_ADDRESS },
		{ "phys", MEMORY_PHYSICAL },
		{ "to", MEMORY_TARGET },
		{ "cycles", MEMORY_LATENCY },
		{ "tlb", MEMORY_TLB_MISS },
		{ "remote", MEMORY_REMOTE },
		{ "mispredicted", MEMORY_MISPREDICTED },
	};
	uint32_t detail = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
		detail |= strcmp(key, keys[i].key) ? 0 : keys[i].detail;
	access->known |= detail;
	if (detail == MEMORY_ADDRESS)
		access->address = number;
	else if (detail == MEMORY_PHYSICAL)
		access->physical = number;
	else if (detail == MEMORY_TARGET)
		access->target = number;
	else if (detail == MEMORY_LATENCY)
		access->latency = (uint32_t)number;
	else if (number)
		access->facts |= detail;
	return detail;
}

static uint8_t level_named(const char *name)
{
	uint8_t level = MEMORY_LEVELS - 1;

	while (level && strcmp(name, memory_level_name(level)) != 0)
		level--;
	return level;
}

static void set_value(struct trace_builder *builder, struct memory_access *access, const char *key,
		      const char *value)
{
	uint64_t number = strtoull(value, NULL, 0);

	if (strcmp(key, "size") == 0)
		access->size = (uint8_t)number;
	else if (strcmp(key, "cpu") == 0)
		access->cpu = (uint32_t)number;
	else if (strcmp(key, "offset") == 0)
		access->offset = number;
	else if (strcmp(key, "level") == 0)
		access->level = level_named(value);
	else if (!set_known(access, key, number))
		set_data(builder, access, key, value);
}

void run_memory_word(struct trace_builder *builder, char *words)
{
	struct memory_access access = { .known = MEMORY_IP,
					.cpu = NO_CPU,
					.op = MEMORY_OPS - 1,
					.object = NO_OBJECT,
					.field = NO_FIELD };
	const char *op = strsep(&words, ","), *via = "spe", *in = "work";

	while (access.op && strcmp(op, memory_op_name(access.op)) != 0)
		access.op--;
	for (char *value; (value = strsep(&words, ","));) {
		const char *key = strsep(&value, "=");

		if (strcmp(key, "via") == 0)
			via = value;
		else if (strcmp(key, "in") == 0)
			in = value;
		else
			set_value(builder, &access, key, value);
	}
	access.sampler = sampler_number(builder, via);
	access.site = site_number(builder, in);
	access.ip = SCRIPTED_SAMPLE_BASE + UINT64_C(0x10) * access.site;
	trace_writer_add_memory(builder->writer, builder->thread->number, builder->thread->time_ns,
				&access);
}

void describe_access(FILE *out, const struct memory_access *access)
{
	fprintf(out, "mem:%s", memory_op_name(access->op) ?: "none");
	if (access->known & MEMORY_ADDRESS)
		fprintf(out, ",at=0x%" PRIx64, access->address);
	if (access->known & MEMORY_LATENCY)
		fprintf(out, ",cycles=%" PRIu32, access->latency);
}
