#include "view/routes/event_words.h"

#include <inttypes.h>

#include "analysis/partial.h"
#include "analysis/why/call_path.h"
#include "analysis/why/slow_calls.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "export/details.h"
#include "syscalls/call_result.h"
#include "trace/cut_edges.h"
#include "trace/event_values.h"

enum {
	STACK_FRAMES_MAX = 256,
	WAKER_STEPS_MAX = 8,
};

typedef VECTOR(uint32_t) function_list;

// Empties `value`.
static void put_row_of(struct json *json, const char *key, struct buffer *value)
{
	buffer_put_u8(value, '\0');
	json_open(json, NULL, '[');
	json_string(json, NULL, key);
	json_string(json, NULL, (const char *)value->bytes);
	json_close(json, ']');
	value->size = 0;
}

PRINTF_LIKE(3, 4) static void put_row(struct json *json, const char *key, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	json_open(json, NULL, '[');
	json_string(json, NULL, key);
	json_string(json, NULL, text);
	json_close(json, ']');
}

static void put_detail(struct json *json, const struct detail *detail)
{
	AUTO_FREE char *key = xstrdup(detail->key);
	AUTO_FREE char *code = NULL;

	for (char *gap; (gap = strchr(key, '_'));)
		*gap = ' ';
	if (detail->kind == DETAIL_TRUE || detail->kind == DETAIL_FALSE)
		put_row(json, key, detail->kind == DETAIL_TRUE ? "yes" : "no");
	else if (detail->kind == DETAIL_NUMBER)
		put_row(json, key, "%" PRIu64, detail->number);
	else if (detail->kind == DETAIL_ADDRESS)
		put_row(json, key, "0x%" PRIx64, detail->number);
	else if (detail->kind == DETAIL_KERNEL_CODE)
		put_row(json, key, "%s", code = detail_code_text(detail));
	else if (detail->kind == DETAIL_WORD || detail->kind == DETAIL_TEXT)
		put_row(json, key, "%s", detail->text);
}

// Those that the exports have, as far as they are known and plain.
static void put_details(struct json *json, const struct trace *trace, const struct event *event)
{
	struct details details = { 0 };

	details_add(&details, trace, event);
	for (size_t i = 0; i < details.count; i++)
		if (strcmp(details.items[i].key, "duration_ns") != 0)
			put_detail(json, &details.items[i]);
}

// Empties the list.
static void put_stack(struct json *json, function_list *stack)
{
	size_t omitted = stack->count - smaller(stack->count, STACK_FRAMES_MAX);

	json_open(json, "stack", '[');
	for (size_t i = omitted; i < stack->count; i++)
		json_function(json, NULL, stack->items[i]);
	json_close(json, ']');
	json_number(json, "stack_omitted", omitted);
	VECTOR_DEINIT(stack);
}

static void add_open_calls(function_list *stack, struct trace *trace, const struct event *event,
			   bool with_kernel)
{
	CLEANUP(call_path_deinit) struct call_path path;

	call_path_init_at(&path, trace, event->thread, event->time_ns);
	VECTOR_FOR_EACH(step, &path.steps)
		if (!step->is_syscall &&
		    (with_kernel || !trace_function_is_kernel(trace, step->id)))
			VECTOR_PUSH(stack, step->id);
}

static void put_values(struct json *json, const struct signature *signature,
		       const struct found_call *call)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	struct value_reader reader = values_open(event_values(&call->entry));
	const struct field *fields = signature->fields;

	for (uint32_t i = FIRST_ARGUMENT_FIELD;
	     shows_arguments(signature, &call->entry) && i < signature->count; i++) {
		value_put_text(&text, &fields[i], values_read(&reader, i));
		put_row_of(json, fields[i].name, &text);
	}
	if (fields[RESULT_FIELD].kind == VALUE_VOID || call->exit.how != EXIT_RETURN)
		return;
	call_result_put_text(&text, &fields[RESULT_FIELD],
			     values_result(event_values(&call->exit)));
	put_row_of(json, "result", &text);
}

static void put_ends(struct json *json, const struct found_call *call)
{
	static const char *const endings[] = {
		[EXIT_TAIL] = "in a tail call",
		[EXIT_UNWOUND] = "by an exception or longjmp",
		[EXIT_SWITCHED] = "for now, as the thread moved to another stack",
		[EXIT_UNTIMED] = "unknown: only the function's entries were traced",
		[EXIT_UNFINISHED] = "unknown: the recording of it ends first",
	};
	uint64_t stalled_ns = call->exit.time_ns - call->entry.time_ns - call->exit.duration_ns;

	if (call->entry.in_progress)
		put_row(json, "began", "before the recording");
	else if (call->entry.resumed)
		put_row(json, "began", "earlier, and is resumed here");
	if (call->exit.how != EXIT_RETURN)
		put_row(json, "ended", "%s", endings[call->exit.how]);
	if (stalled_ns)
		put_row(json, "waited for weft", "%s, which the duration leaves out",
			format_duration(stalled_ns).text);
}

void put_call_event(struct json *json, struct trace *trace, const struct found_call *call)
{
	const struct event *entry = &call->entry;
	const struct trace_function *function = &trace->functions.items[entry->function];
	struct place place = found_call_place(call);
	function_list stack = { 0 };

	if (entry->in_kernel)
		add_open_calls(&stack, trace, entry, false);
	VECTOR_FOR_EACH(caller, &call->stack)
		VECTOR_PUSH(&stack, *caller);
	json_open(json, "event", '{');
	put_place(json, &place);
	json_string(json, "name", function->name);
	json_function(json, "function", entry->function);
	put_stack(json, &stack);
	json_null(json, "waker");
	json_open(json, "details", '[');
	put_row(json, "module", "%s", trace->modules.items[function->module].name);
	if (function->file && function->line)
		put_row(json, "source", "%s:%" PRIu32, function->file, function->line);
	else if (function->file)
		put_row(json, "source", "%s", function->file);
	if (function->signature)
		put_values(json, function->signature, call);
	put_ends(json, call);
	if (function_is_thinned(function))
		put_row(json, "partial", THINNED_REASON);
	else if (function->partial.reason)
		put_row(json, "switched off", "at %s: %s",
			format_duration(function->partial.time_ns).text, function->partial.reason);
	json_close(json, ']');
	json_close(json, '}');
}

static void put_waker_path(struct json *json, struct trace *trace, const struct event *wake_up)
{
	CLEANUP(call_path_deinit) struct call_path path;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	struct syscall_name room;

	call_path_init_at(&path, trace, wake_up->sched->waker_thread, wake_up->time_ns);

	size_t first = path.steps.count - smaller(path.steps.count, WAKER_STEPS_MAX);

	buffer_put_text(&text, first ? "..." : "");
	for (size_t i = first; i < path.steps.count; i++) {
		buffer_put_text(&text, i ? " > " : "");
		buffer_put_text(&text, path_step_name(path.steps.items[i], trace, &room));
	}
	if (text.size)
		put_row_of(json, "woken from", &text);
}

static void put_waker_rows(struct json *json, struct trace *trace, const struct event *wake_up)
{
	const struct sched_change *change = wake_up->sched;

	if (change->waker_kind == WAKER_THREAD)
		put_row(json, "woken by", "%s/%" PRId32, waker_thread_name(trace, change) ?: "?",
			change->waker_tid);
	else if (change->waker_kind != WAKER_NONE)
		put_row(json, "woken by",
			change->waker_kind == WAKER_TIMER ? "a timer" : "an interrupt");
	if (change->waker_thread != NO_THREAD)
		put_waker_path(json, trace, wake_up);
}

static void put_waker(struct json *json, const struct event *wake_up)
{
	if (!wake_up || wake_up->sched->waker_thread == NO_THREAD) {
		json_null(json, "waker");
		return;
	}
	json_open(json, "waker", '{');
	json_number(json, "thread", wake_up->sched->waker_thread);
	json_number(json, "time_ns", wake_up->time_ns);
	json_close(json, '}');
}

static void put_other_rows(struct json *json, struct trace *trace, const struct event *event)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	if (event->type == EVENT_SYSCALL) {
		syscall_put_call(&text, event->syscall);
		put_row_of(json, "call", &text);
		syscall_put_result(&text, event->syscall);
		put_row_of(json, "result", &text);
		if (event->syscall->flags & (SYSCALL_BEGAN_EARLIER | SYSCALL_CUT_AT_START))
			put_row(json, "began", "before the trace");
		if (event->syscall->flags & SYSCALL_CUT_AT_END)
			put_row(json, "ended", "after the trace");
	} else if (event->type == EVENT_CUSTOM) {
		custom_event_put(&text, event->custom);
		put_row_of(json, "event", &text);
	} else if (event->type != EVENT_SCHED) {
		put_details(json, trace, event);
	} else if (event->sched->cpu != NO_CPU) {
		put_row(json, "cpu", "%" PRIu32, event->sched->cpu);
	}
}

static const char *name_of(const struct trace *trace, const struct event *event,
			   struct syscall_name *room)
{
	switch (event->type) {
	case EVENT_SYSCALL:
		*room = syscall_name(event->syscall);
		return room->text;
	case EVENT_SCHED:
		return sched_state_name(event->sched->state);
	case EVENT_CUSTOM:
		return event->custom->name;
	case EVENT_MARK:
		return event->mark->text;
	case EVENT_SAMPLE:
		return trace->functions.items[event->sample->frames[0].function].name;
	case EVENT_MEMORY:
		return memory_op_name(event->memory->op) ?: "access";
	case EVENT_BRANCH:
		return "branch";
	case EVENT_PROCESS:
		return process_what_name(event->process->what);
	case EVENT_GAP:
		return "gap";
	default:
		return "waited for weft";
	}
}

void put_other_event(struct json *json, struct trace *trace, const struct place *place,
		     const struct event *event, const struct event *wake_up)
{
	function_list stack = { 0 };
	struct syscall_name room;

	if (event->type == EVENT_SCHED && event->sched->waker_kind != WAKER_NONE)
		wake_up = event;
	if (event->type == EVENT_SAMPLE)
		for (uint32_t i = event->sample->frame_count; i-- > 0;)
			VECTOR_PUSH(&stack, event->sample->frames[i].function);
	else
		add_open_calls(&stack, trace, event, event->type != EVENT_SYSCALL);
	json_open(json, "event", '{');
	put_place(json, place);
	json_string(json, "name",
		    place->track == TRACK_WAKEUPS ? "wake-up" : name_of(trace, event, &room));
	if (event->type == EVENT_SAMPLE)
		json_function(json, "function", event->sample->frames[0].function);
	else if (event_has_access(event))
		json_function(json, "function", trace->sites.items[event->memory->site].function);
	else
		json_null(json, "function");
	put_stack(json, &stack);
	put_waker(json, wake_up);
	json_open(json, "details", '[');
	put_other_rows(json, trace, event);
	if (wake_up)
		put_waker_rows(json, trace, wake_up);
	json_close(json, ']');
	json_close(json, '}');
}
