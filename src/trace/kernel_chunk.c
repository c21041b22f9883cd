#include "trace/kernel_chunk.h"

#include <string.h>

#include "base/memory.h"
#include "trace/thread_table.h"

static struct error *read_time(struct kernel_chunk *loaded, uint64_t *step_ns)
{
	struct kernel_columns *columns = &loaded->columns;

	TRY(cursor_uleb_at_most(&columns->times, loaded->header->last_ns - columns->time_ns,
				step_ns));
	columns->time_ns += *step_ns;
	return NULL;
}

static struct error *read_u32(struct cursor *in, uint32_t *value)
{
	uint64_t wide;

	TRY(cursor_uleb_at_most(in, UINT32_MAX, &wide));
	*value = (uint32_t)wide;
	return NULL;
}

static struct error *read_captures(struct kernel_columns *columns, struct captures *captures)
{
	uint64_t size;

	TRY(cursor_uleb(&columns->fields, &size));
	captures->size = size;
	return cursor_bytes(&columns->captures, size, &captures->bytes);
}

static struct error *read_syscall(struct kernel_columns *columns, struct syscall *call)
{
	struct cursor *in = &columns->fields;
	uint8_t changed;

	TRY(read_u32(in, &call->number));
	TRY(cursor_u8(in, &call->abi));
	TRY(cursor_u8(in, &call->flags));
	TRY(cursor_u8(in, &changed));
	if (call->abi >= SYSCALL_ABIS)
		return cursor_error(in, "a system call has an unknown ABI");

	uint64_t *row = argument_history_row(&columns->history, call->number);

	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++) {
		int64_t change = 0;

		if (changed & 1U << i)
			TRY(cursor_sleb(in, &change));
		call->arguments[i] = row[i] += (uint64_t)change;
	}
	TRY(cursor_sleb(in, &call->result));
	return read_captures(columns, &call->captures);
}

static struct error *read_waker(struct cursor *in, size_t threads, struct sched_change *change)
{
	uint32_t tid, thread_from_one;

	TRY(read_u32(in, &tid));
	TRY(read_u32(in, &thread_from_one));
	change->waker_tid = (int32_t)tid;
	if (thread_from_one == 0)
		return cursor_string(in, &change->waker_name);
	if (thread_from_one <= threads)
		change->waker_thread = thread_from_one - 1;
	else
		change->waker_name = "[lost thread]";
	return NULL;
}

static struct error *read_sched(struct cursor *in, size_t threads, struct sched_change *change)
{
	*change = (struct sched_change){ .waker_thread = NO_THREAD };
	TRY(cursor_u8(in, &change->state));
	TRY(cursor_u8(in, &change->waker_kind));
	if (change->state >= SCHED_STATES || change->waker_kind >= WAKER_KINDS)
		return cursor_error(in, "a thread has an unknown state or waker");
	TRY(read_u32(in, &change->cpu));
	return change->waker_kind == WAKER_THREAD ? read_waker(in, threads, change) : NULL;
}

static struct error *read_mark(struct cursor *in, struct mark *mark)
{
	uint8_t flags;

	TRY(cursor_u8(in, &flags));
	TRY(cursor_string(in, &mark->text));
	mark->truncated = flags & MARK_TRUNCATED;
	return strlen(mark->text) > MARK_TEXT_MAX ? cursor_error(in, "a mark is too long") : NULL;
}

static struct error *read_event(struct kernel_chunk *loaded, struct event *event)
{
	struct kernel_columns *columns = &loaded->columns;
	uint64_t delta_ns;

	TRY(read_time(loaded, &delta_ns));
	*event = (struct event){ .time_ns = columns->time_ns, .thread = loaded->header->thread };
	columns->left--;
	switch (loaded->header->kind) {
	case CHUNK_SYSCALLS:
		event->type = EVENT_SYSCALL;
		event->syscall = &loaded->syscall;
		TRY(read_time(loaded, &event->duration_ns));
		event->whole_ns = event->duration_ns;
		return read_syscall(columns, &loaded->syscall);
	case CHUNK_SCHED:
		event->type = EVENT_SCHED;
		event->sched = &loaded->sched;
		return read_sched(&columns->fields, loaded->trace->threads.count, &loaded->sched);
	case CHUNK_MARKS:
		event->type = EVENT_MARK;
		event->mark = &loaded->mark;
		return read_mark(&columns->fields, &loaded->mark);
	default:
		event->type = EVENT_CUSTOM;
		event->custom = &loaded->custom;
		TRY(cursor_string(&columns->fields, &loaded->custom.name));
		return read_captures(columns, &loaded->custom.fields);
	}
}

static struct error *count_captures(struct captures rest, struct capture_totals *totals)
{
	for (struct capture capture; captures_next(&rest, &capture);) {
		if (capture.state > CAPTURE_UNREADABLE)
			return error_new("a capture has an unknown state");
		totals->truncated += capture.state == CAPTURE_TRUNCATED;
		totals->unreadable += capture.state == CAPTURE_UNREADABLE;
	}
	return rest.size ? error_new("a capture is cut short") : NULL;
}

static struct error *check_events(struct kernel_chunk *loaded)
{
	struct kernel_columns *columns = &loaded->columns, start = *columns;

	while (columns->left) {
		struct event event;

		TRY(read_event(loaded, &event));
		if (event.type == EVENT_SYSCALL)
			TRY(count_captures(loaded->syscall.captures, &loaded->captures));
		else if (event.type == EVENT_CUSTOM)
			TRY(count_captures(loaded->custom.fields, &loaded->captures));
		else if (event.type == EVENT_MARK)
			loaded->truncated_marks += loaded->mark.truncated;
	}
	if (columns->time_ns != loaded->header->last_ns || cursor_left(&columns->times) ||
	    cursor_left(&columns->fields) || cursor_left(&columns->captures))
		return error_new("its events do not match its header");
	*columns = start;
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
	uint8_t *next = loaded->bytes;

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		TRY(section_unpack(parts[i].section, loaded->trace->storage->decompressor, next));
		*parts[i].column = cursor_over(next, parts[i].section->size, parts[i].what);
		next += parts[i].section->size;
	}
	return NULL;
}

static struct error *load(struct trace *trace, const struct chunk *chunk,
			  struct kernel_chunk **loaded)
{
	struct sections sections;
	const struct section *by_tag = sections.by_tag;

	TRY(trace_read_chunk(trace, chunk, &sections));

	size_t size = sizeof(**loaded) + by_tag[SECTION_TIMES].size + by_tag[SECTION_FIELDS].size +
		      by_tag[SECTION_CAPTURES].size;

	if (trace->storage->stream_memory + size > STREAM_MEMORY_MAX)
		return error_new("reading it would take too much memory");
	trace->storage->stream_memory += size;
	*loaded = xmalloc(size);
	**loaded = (struct kernel_chunk){
		.trace = trace,
		.header = &chunk->header,
		.columns = { .time_ns = chunk->header.first_ns, .left = chunk->header.count },
		.size = size,
	};
	TRY(unpack(*loaded, by_tag));
	return check_events(*loaded);
}

struct kernel_chunk *kernel_chunk_load(struct trace *trace, struct chunk *chunk)
{
	struct kernel_chunk *loaded = NULL;
	struct error *flaw = load(trace, chunk, &loaded);

	if (!flaw)
		return loaded;
	chunk_condemn(trace, chunk, flaw);
	if (loaded)
		kernel_chunk_destroy(loaded);
	return NULL;
}

void kernel_chunk_destroy(struct kernel_chunk *loaded)
{
	loaded->trace->storage->stream_memory -= loaded->size;
	free(loaded);
}

struct event kernel_chunk_next(struct kernel_chunk *loaded)
{
	struct event event = { 0 };

	error_free(read_event(loaded, &event));
	return event;
}

uint64_t kernel_chunk_next_time(const struct kernel_chunk *loaded)
{
	struct cursor times = loaded->columns.times;
	uint64_t delta_ns = 0;

	error_free(cursor_uleb(&times, &delta_ns));
	return loaded->columns.time_ns + delta_ns;
}
