#include "live/event_text.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "live/margin.h"
#include "syscalls/call_result.h"
#include "syscalls/describe.h"
#include "trace/access_text.h"
#include "trace/event_values.h"
#include "trace/mark_text.h"

PRINTF_LIKE(2, 3) static void put_printable(struct buffer *out, const char *format, ...)
{
	AUTO_FREE char *raw = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *printable = text_printable(raw);

	buffer_put_text(out, printable);
}

static void put_syscall(struct buffer *out, const struct syscall *call)
{
	syscall_put_call(out, call);
	buffer_put_text(out, " = ");
	syscall_put_result(out, call);
	if (call->flags & SYSCALL_BEGAN_EARLIER)
		buffer_put_text(out, " [began earlier]");
}

static void put_entry(struct buffer *out, const struct live_function *function,
		      const struct event *event)
{
	const struct signature *signature = &function->signature;

	buffer_put_text(out, function->name);
	if (event->resumed)
		buffer_put_text(out, event->in_progress ? " [already in progress]" : " [resumed]");
	if (!shows_arguments(signature, event))
		return;

	struct value_reader reader = values_open(event_values(event));

	buffer_put_text(out, "(");
	for (uint32_t i = FIRST_ARGUMENT_FIELD; i < signature->count; i++) {
		if (i > FIRST_ARGUMENT_FIELD)
			buffer_put_text(out, ", ");
		buffer_put_text(out, signature->fields[i].name);
		buffer_put_text(out, ": ");
		value_put_text(out, &signature->fields[i], values_read(&reader, i));
	}
	buffer_put_text(out, ")");
}

static void put_exit(struct buffer *out, const struct live_function *function,
		     const struct event *event)
{
	static const char *const endings[] = {
		[EXIT_RETURN] = "",
		[EXIT_TAIL] = " [tail call]",
		[EXIT_UNWOUND] = " [unwound]",
		[EXIT_SWITCHED] = " [switched out]",
		[EXIT_UNTIMED] = " [entry only]",
		[EXIT_UNFINISHED] = " [unfinished]",
	};
	const struct field *fields = function->signature.fields;

	if (fields && fields[RESULT_FIELD].kind != VALUE_VOID && event->how == EXIT_RETURN) {
		buffer_put_text(out, " = ");
		call_result_put_text(out, &fields[RESULT_FIELD],
				     values_result(event_values(event)));
	}
	buffer_put_text(out, endings[event->how]);
}

static void put_gap(struct buffer *out, const struct gap *gap)
{
	if (gap->lost == LOST_UNKNOWN)
		buffer_put_text(out, "gap of unknown size");
	else
		put_printable(out, "gap, %s event%s lost", format_count(gap->lost).text,
			      gap->lost == 1 ? "" : "s");
	if (gap->reason)
		put_printable(out, ": %s", gap->reason);
}

static void put_signal(struct buffer *out, const char *verb, int32_t number)
{
	put_printable(out, "%s %s", verb, format_signal(number).text);
}

static void put_process_change(struct buffer *out, const struct process_change *change)
{
	if (change->what == PROCESS_FORK)
		put_printable(out, "forked from %" PRId32, change->parent_pid);
	else if (change->what == PROCESS_EXEC)
		put_printable(out, "exec %s", change->path ?: "?");
	else if (change->what == PROCESS_SIGNAL)
		put_signal(out, "received", change->signal);
	else if (change->signal)
		put_signal(out, "killed by", change->signal);
	else
		put_printable(out, "exited with %" PRId32, change->status);
}

static void put_sched_change(struct buffer *out, const struct live_names *names,
			     const struct sched_change *change)
{
	buffer_put_text(out, sched_state_name(change->state));
	if (change->state == SCHED_RUNNING)
		put_printable(out, " on CPU %" PRIu32, change->cpu);
	if (change->waker_kind == WAKER_NONE)
		return;
	buffer_put_text(out, ", woken by ");
	if (change->waker_kind != WAKER_THREAD)
		buffer_put_text(out,
				change->waker_kind == WAKER_TIMER ? "a timer" : "an interrupt");
	else if (change->waker_thread != NO_THREAD)
		live_names_put_thread(names, change->waker_thread, out);
	else
		put_printable(out, "%s/%" PRId32, change->waker_name ?: "?", change->waker_tid);
}

static void put_mark(struct buffer *out, const struct mark *mark)
{
	buffer_put_text(out, "mark ");
	mark_put_text(out, mark);
}

static void put_sample(struct buffer *out, const struct live_names *names,
		       const struct sample *sample)
{
	buffer_put_text(out, "sample of ");
	buffer_put_text(out, names->counters.items[sample->counter]);
	buffer_put_text(out, " in ");
	buffer_put_text(out, names->functions.items[sample->frames[0].function].name);
}

// What happens to a thread, rather than what it calls.
static void put_happening(struct buffer *out, const struct live_names *names,
			  const struct event *event)
{
	buffer_put_text(out, "--- ");
	if (event->type == EVENT_GAP)
		put_gap(out, event->gap);
	else if (event->type == EVENT_PROCESS)
		put_process_change(out, event->process);
	else if (event->type == EVENT_SCHED)
		put_sched_change(out, names, event->sched);
	else if (event->type == EVENT_MARK)
		put_mark(out, event->mark);
	else if (event->type == EVENT_SAMPLE)
		put_sample(out, names, event->sample);
	else if (event_has_access(event))
		access_put_text(out, event->memory, live_names_object(names, event->memory),
				live_names_field(names, event->memory),
				live_names_site(names, event->memory));
	else
		buffer_put_text(out, "waited for weft");
	buffer_put_text(out, " ---");
}

void event_text_put(struct buffer *out, const struct live_names *names, const struct event *event)
{
	if (event->type == EVENT_SYSCALL)
		put_syscall(out, event->syscall);
	else if (event->type == EVENT_ENTER)
		put_entry(out, &names->functions.items[event->function], event);
	else if (event->type == EVENT_EXIT)
		put_exit(out, &names->functions.items[event->function], event);
	else if (event->type == EVENT_CUSTOM)
		custom_event_put(out, event->custom);
	else
		put_happening(out, names, event);
}

uint64_t event_text_duration(const struct event *event)
{
	bool is_timed = event->type == EVENT_SYSCALL || event->type == EVENT_STALL ||
			(event->type == EVENT_EXIT && event->how != EXIT_UNTIMED);

	return is_timed ? event->duration_ns : NO_DURATION;
}
