#include "trace/file/kernel_codecs.h"

#include <string.h>

#include "trace/file/kernel_chunk.h"

static void put_captures(struct kernel_draft *draft, struct captures captures)
{
	buffer_put_uleb(&draft->fields, captures.size);
	buffer_put(&draft->captures, captures.bytes, captures.size);
}

static struct error *read_captures(struct kernel_columns *columns, struct captures *captures)
{
	uint64_t size;

	TRY(cursor_uleb(&columns->fields, &size));
	captures->size = size;
	return cursor_bytes(&columns->captures, size, &captures->bytes);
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

void syscall_encode(struct kernel_draft *draft, const struct event *event)
{
	const struct syscall *call = event->syscall;
	uint64_t *row = argument_history_row(&draft->history, call->number);
	struct buffer *out = &draft->fields;
	uint8_t changed = 0;

	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		changed |= (call->arguments[i] != row[i]) << i;
	buffer_put_uleb(out, call->number);
	buffer_put(out, (uint8_t[]){ call->abi, call->flags, changed }, 3);
	for (; changed; changed &= changed - 1) {
		int i = __builtin_ctz(changed);

		buffer_put_sleb(out, (int64_t)(call->arguments[i] - row[i]));
		row[i] = call->arguments[i];
	}
	buffer_put_sleb(out, call->result);
	put_captures(draft, call->captures);
}

struct error *syscall_decode(struct kernel_chunk *loaded, struct event *event)
{
	struct kernel_columns *columns = &loaded->columns;
	struct syscall *call = &loaded->syscall;
	struct cursor *in = &columns->fields;
	uint8_t changed;

	event->syscall = call;
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &call->number));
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

struct error *syscall_check(struct kernel_chunk *loaded, const struct event *event)
{
	return count_captures(event->syscall->captures, &loaded->captures);
}

void sched_encode(struct kernel_draft *draft, const struct event *event)
{
	const struct sched_change *change = event->sched;
	struct buffer *out = &draft->fields;

	buffer_put(out, (uint8_t[]){ change->state, change->waker_kind }, 2);
	buffer_put_uleb(out, change->cpu);
	if (change->waker_kind != WAKER_THREAD)
		return;
	buffer_put_uleb(out, (uint32_t)change->waker_tid);
	buffer_put_uleb(out, (uint32_t)(change->waker_thread + 1));
	if (change->waker_thread == NO_THREAD)
		buffer_put_string(out, change->waker_name ?: "");
}

static struct error *read_waker(struct cursor *in, size_t threads, struct sched_change *change)
{
	uint32_t tid, thread_from_one;

	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &tid));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &thread_from_one));
	change->waker_tid = (int32_t)tid;
	if (thread_from_one == 0)
		return cursor_string(in, &change->waker_name);
	if (thread_from_one <= threads)
		change->waker_thread = thread_from_one - 1;
	else
		change->waker_name = "[lost thread]";
	return NULL;
}

struct error *sched_decode(struct kernel_chunk *loaded, struct event *event)
{
	struct cursor *in = &loaded->columns.fields;
	struct sched_change *change = &loaded->sched;
	size_t threads = loaded->trace->threads.count;

	event->sched = change;
	*change = (struct sched_change){ .waker_thread = NO_THREAD };
	TRY(cursor_u8(in, &change->state));
	TRY(cursor_u8(in, &change->waker_kind));
	if (change->state >= SCHED_STATES || change->waker_kind >= WAKER_KINDS)
		return cursor_error(in, "a thread has an unknown state or waker");
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &change->cpu));
	return change->waker_kind == WAKER_THREAD ? read_waker(in, threads, change) : NULL;
}

void custom_encode(struct kernel_draft *draft, const struct event *event)
{
	buffer_put_string(&draft->fields, event->custom->name);
	put_captures(draft, event->custom->fields);
}

struct error *custom_decode(struct kernel_chunk *loaded, struct event *event)
{
	event->custom = &loaded->custom;
	TRY(cursor_string(&loaded->columns.fields, &loaded->custom.name));
	return read_captures(&loaded->columns, &loaded->custom.fields);
}

struct error *custom_check(struct kernel_chunk *loaded, const struct event *event)
{
	return count_captures(event->custom->fields, &loaded->captures);
}

void mark_encode(struct kernel_draft *draft, const struct event *event)
{
	buffer_put_u8(&draft->fields, event->mark->truncated ? MARK_TRUNCATED : 0);
	buffer_put_string(&draft->fields, event->mark->text);
}

struct error *mark_decode(struct kernel_chunk *loaded, struct event *event)
{
	uint8_t flags;

	event->mark = &loaded->mark;
	TRY(cursor_u8(&loaded->columns.fields, &flags));
	loaded->mark.truncated = flags & MARK_TRUNCATED;
	return cursor_string(&loaded->columns.fields, &loaded->mark.text);
}

struct error *mark_check(struct kernel_chunk *loaded, const struct event *event)
{
	loaded->truncated_marks += event->mark->truncated;
	return strlen(event->mark->text) > MARK_TEXT_MAX ? error_new("a mark is too long") : NULL;
}
