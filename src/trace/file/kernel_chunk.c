#include "trace/file/kernel_chunk.h"

#include <string.h>

#include "base/memory.h"
#include "trace/file/thread_table.h"

// A step of up to three bytes, which nearly all are, is read without a branch on its length.
static inline bool read_short_step(struct cursor *times, uint64_t most, uint64_t *step_ns)
{
	uint32_t bytes;

	if (cursor_left(times) < sizeof(bytes))
		return false;
	memcpy(&bytes, times->next, sizeof(bytes));

	uint32_t ends = ~bytes & 0x808080;

	bytes &= ends ^ (ends - 1);
	*step_ns = (bytes & 0x7f) | (bytes >> 1 & 0x7f << 7) | (bytes >> 2 & 0x7f << 14);
	if (!ends || *step_ns > most)
		return false;
	times->next += __builtin_ctz(ends) / 8 + 1;
	return true;
}

static inline struct error *read_time(struct kernel_chunk *loaded, uint64_t *step_ns)
{
	struct kernel_columns *columns = &loaded->columns;
	uint64_t most = loaded->header->last_ns - columns->time_ns;

	if (!read_short_step(&columns->times, most, step_ns))
		TRY(cursor_uleb_at_most(&columns->times, most, step_ns));
	columns->time_ns += *step_ns;
	return NULL;
}

static struct error *read_event(struct kernel_chunk *loaded, struct event *event)
{
	struct kernel_columns *columns = &loaded->columns;
	uint64_t delta_ns;

	TRY(read_time(loaded, &delta_ns));
	*event = (struct event){ .time_ns = columns->time_ns,
				 .thread = loaded->header->thread,
				 .type = (uint8_t)(EVENT_SYSCALL + (loaded->kind - kernel_kinds)) };
	columns->left--;
	if (event->type == EVENT_SYSCALL) {
		TRY(read_time(loaded, &event->duration_ns));
		event->whole_ns = event->duration_ns;
	}
	return loaded->kind->read(loaded, event);
}

static struct error *skim_events(struct kernel_chunk *loaded)
{
	uint64_t delta_ns;

	for (; loaded->columns.left; loaded->columns.left--)
		TRY(read_time(loaded, &delta_ns));
	return loaded->kind->skim(loaded);
}

static struct error *check_events(struct kernel_chunk *loaded, const struct event_visitor *visitor)
{
	struct kernel_columns *columns = &loaded->columns, start = *columns;

	if (loaded->kind->skim)
		TRY(skim_events(loaded));
	while (columns->left) {
		struct event event;

		TRY(read_event(loaded, &event));
		if (loaded->kind->check)
			TRY(loaded->kind->check(loaded, &event));
		if (visitor)
			visitor->take(visitor->context, &event);
	}
	if (columns->time_ns != loaded->header->last_ns || cursor_left(&columns->times) ||
	    cursor_left(&columns->fields) || cursor_left(&columns->captures))
		return error_new("its events do not match its header");
	*columns = start;
	memset(loaded->bytes, 0, loaded->state_size);
	return NULL;
}

static struct error *unpack(struct kernel_chunk *loaded, const struct section *by_tag)
{
	const struct {
		const struct section *section;
		struct cursor *column;
		const char *what;
	} parts[] = {
		{ &by_tag[SECTION_TIMES], &loaded->columns.times, "its times" },
		{ &by_tag[SECTION_FIELDS], &loaded->columns.fields, "its fields" },
		{ &by_tag[SECTION_CAPTURES], &loaded->columns.captures, "its captures" },
	};
	uint8_t *next = loaded->bytes + loaded->state_size;

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		TRY(section_unpack(parts[i].section, loaded->trace->storage->decompressor, next));
		*parts[i].column = cursor_over(next, parts[i].section->size, parts[i].what);
		next += parts[i].section->size;
	}
	return NULL;
}

size_t kernel_chunk_state_size(const struct chunk_header *header)
{
	const struct kernel_kind *kind = &kernel_kinds[kernel_kind_index(header->kind)];

	return kind->reader_state_size ? kind->reader_state_size(header) : 0;
}

void kernel_chunk_init(struct kernel_chunk *loaded, struct trace *trace,
		       const struct chunk_header *header)
{
	*loaded = (struct kernel_chunk){
		.trace = trace,
		.header = header,
		.kind = &kernel_kinds[kernel_kind_index(header->kind)],
		.columns = { .time_ns = header->first_ns, .left = header->count },
		.state_size = kernel_chunk_state_size(header),
	};
	memset(loaded->bytes, 0, loaded->state_size);
}

static struct error *load(struct trace *trace, const struct chunk *chunk,
			  const struct event_visitor *visitor, struct kernel_chunk **loaded)
{
	struct sections sections;
	const struct section *by_tag = sections.by_tag;

	TRY(trace_read_chunk(trace, chunk, &sections));
	if (chunk->header.kind == CHUNK_SAMPLES &&
	    chunk->header.frames > by_tag[SECTION_FIELDS].size / 2)
		return error_new("it is too small for its frames");

	size_t size = sizeof(**loaded) + kernel_chunk_state_size(&chunk->header) +
		      by_tag[SECTION_TIMES].size + by_tag[SECTION_FIELDS].size +
		      by_tag[SECTION_CAPTURES].size;

	if (trace->storage->stream_memory + size > STREAM_MEMORY_MAX)
		return error_new("reading it would take too much memory");
	trace->storage->stream_memory += size;
	*loaded = xmalloc(size);
	kernel_chunk_init(*loaded, trace, &chunk->header);
	(*loaded)->size = size;
	TRY(unpack(*loaded, by_tag));
	return check_events(*loaded, visitor);
}

static struct kernel_chunk *load_or_condemn(struct trace *trace, struct chunk *chunk,
					    const struct event_visitor *visitor)
{
	struct kernel_chunk *loaded = NULL;
	struct error *flaw = load(trace, chunk, visitor, &loaded);

	if (!flaw)
		return loaded;
	chunk_condemn(trace, chunk, flaw);
	if (loaded)
		kernel_chunk_destroy(loaded);
	return NULL;
}

struct kernel_chunk *kernel_chunk_load(struct trace *trace, struct chunk *chunk)
{
	return load_or_condemn(trace, chunk, NULL);
}

void kernel_chunk_visit(struct trace *trace, struct chunk *chunk, struct event_visitor visitor)
{
	struct kernel_chunk *loaded = load_or_condemn(trace, chunk, &visitor);

	if (!loaded)
		return;
	// Skimming checks events without decoding them.
	while (loaded->kind->skim && loaded->columns.left) {
		struct event event;

		kernel_chunk_read(loaded, &event);
		visitor.take(visitor.context, &event);
	}
	kernel_chunk_destroy(loaded);
}

void kernel_chunk_destroy(struct kernel_chunk *loaded)
{
	loaded->trace->storage->stream_memory -= loaded->size;
	free(loaded);
}

void kernel_chunk_read(struct kernel_chunk *loaded, struct event *event)
{
	struct error *flaw = read_event(loaded, event);

	if (flaw)
		error_free(flaw);
}

struct event kernel_chunk_next(struct kernel_chunk *loaded)
{
	struct event event = { 0 };

	kernel_chunk_read(loaded, &event);
	return event;
}

uint64_t kernel_chunk_next_time(const struct kernel_chunk *loaded)
{
	struct cursor times = loaded->columns.times;
	uint64_t delta_ns = 0;

	error_free(cursor_uleb(&times, &delta_ns));
	return loaded->columns.time_ns + delta_ns;
}
