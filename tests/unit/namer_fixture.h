// A namer over code_fixture.h's map, whose names are read back from the trace that it writes.
#pragma once

#include <inttypes.h>

#include "code_fixture.h"
#include "memory/names/namer.h"

enum {
	PID = 100
};

struct naming {
	struct fixture *fixture;
	struct trace_builder builder;
	struct code_catalog *catalog;
	struct memory_namer *namer;
	struct memory_task task;
	uint64_t time_ns;
	VECTOR(struct memory_access) accesses;
	struct trace *trace; // once it has ended
};

static inline void naming_begin(struct naming *naming, struct fixture *fixture)
{
	*naming = (struct naming){ fixture, .task = { PID, PID, "main" }, .time_ns = 1000 };
	trace_builder_init(&naming->builder);
	naming->catalog = code_catalog_create(naming->builder.writer);
	naming->namer = memory_namer_create(naming->builder.writer, fixture->map, naming->catalog);
}

// Returns the access's index.
static inline size_t touch(struct naming *naming, uint64_t ip, uint64_t address)
{
	struct memory_access access = { ip, address, .known = MEMORY_IP | MEMORY_ADDRESS };

	memory_namer_name(naming->namer, &naming->task, naming->time_ns, &access);
	VECTOR_PUSH(&naming->accesses, access);
	return naming->accesses.count - 1;
}

static inline void naming_end(struct naming *naming)
{
	code_catalog_locate(naming->catalog);
	memory_namer_destroy(naming->namer);
	code_catalog_destroy(naming->catalog);
	naming->trace = trace_builder_open(&naming->builder);
	trace_builder_deinit(&naming->builder);
}

static inline void naming_deinit(struct naming *naming)
{
	trace_destroy(naming->trace);
	VECTOR_DEINIT(&naming->accesses);
}

// The field's name, or else the object's, or "?".
static inline const char *data_name(const struct naming *naming, size_t index)
{
	const struct memory_access *access = &naming->accesses.items[index];
	const struct trace_field *field = trace_field_of(naming->trace, access->field);
	const struct trace_object *object = trace_object_of(naming->trace, access->object);

	if (field)
		assert_int_equal(field->object, access->object);
	return field ? field->name : object ? object->name : "?";
}

// All the accesses, as "NAME+OFFSET" with commas between them.
static inline const char *all_names(const struct naming *naming)
{
	char *text = keep(naming->fixture, xstrdup(""));

	for (size_t i = 0; i < naming->accesses.count; i++)
		text = keep(naming->fixture,
			    xasprintf("%s%s%s+%" PRIx64, text, i ? ", " : "", data_name(naming, i),
				      naming->accesses.items[i].offset));
	return text;
}

static inline void map_data(struct naming *naming, uint64_t start, uint64_t end, uint64_t offset,
			    const char *path)
{
	code_map_add_data(naming->fixture->map, naming->task.pid, ++naming->time_ns,
			  &(struct code_mapping){ start, end, offset, { path } });
}
