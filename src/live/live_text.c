#include "live/live_text.h"

#include "base/memory.h"
#include "base/units.h"
#include "live/blocked_calls.h"
#include "live/event_text.h"
#include "live/interleaver.h"
#include "live/margin.h"
#include "live/memory_columns.h"
#include "live/syscall_totals.h"
#include "syscalls/describe.h"
#include "trace/packed_values.h"

#define BLOCKED_AFTER_NS (100 * NS_PER_MS)
#define LATE_RELEASE_INTERVAL_NS (50 * NS_PER_MS)

struct live_text {
	struct trace_listener listener;
	struct live_options options;
	struct line_output output;
	struct live_names names;
	struct interleaver interleaver; // for functions; the kernel's events alone come in order
	struct blocked_calls blocked;
	struct syscall_totals totals;
	bool has_header;
};

static struct live_text *text_of(struct trace_listener *listener)
{
	return (struct live_text *)listener;
}

static bool shows_calls(const struct live_text *text)
{
	return text->options.with_functions || text->options.with_kernel_calls;
}

static struct buffer *begin_line(struct live_text *text, const struct event *event,
				 uint64_t duration_ns, bool is_wanted)
{
	struct buffer *out = &text->output.pending;

	if (shows_calls(text))
		return interleaver_begin_line(&text->interleaver, event, duration_ns, is_wanted);
	margin_put(out, event->time_ns, duration_ns);
	live_names_put_thread(&text->names, event->thread, out);
	buffer_put_text(out, " ");
	return out;
}

static void end_line(struct live_text *text)
{
	if (shows_calls(text))
		interleaver_end_line(&text->interleaver);
	else
		line_output_end_line(&text->output);
}

static bool returns_error(const struct live_text *text, const struct event *event)
{
	if (event->type != EVENT_EXIT)
		return false;

	const struct field *fields = text->names.functions.items[event->function].signature.fields;

	return fields && value_error(&fields[RESULT_FIELD], values_result(event_values(event)));
}

static bool wants(const struct live_text *text, const struct event *event)
{
	const struct live_options *options = &text->options;

	switch (event->type) {
	case EVENT_GAP:
	case EVENT_PROCESS:
		return true;
	case EVENT_SYSCALL:
		return event->duration_ns >= options->least_ns &&
		       (!options->failures_only || syscall_failed(event->syscall));
	default:
		return event->duration_ns >= options->least_ns &&
		       (!options->failures_only || returns_error(text, event)) &&
		       (event->type != EVENT_SCHED || options->with_sched);
	}
}

static void take_event(struct trace_listener *listener, const struct event *event)
{
	struct live_text *text = text_of(listener);
	bool is_wanted = wants(text, event);

	if (event->type == EVENT_SYSCALL || event->type == EVENT_GAP)
		blocked_calls_forget(&text->blocked, event->thread);
	if (event->type == EVENT_SYSCALL && text->options.with_summary)
		syscall_totals_add(&text->totals, event);
	if (text->output.has_failed ||
	    !(is_wanted || event->type == EVENT_ENTER || event->type == EVENT_EXIT))
		return;
	event_text_put(begin_line(text, event, event_text_duration(event), is_wanted), &text->names,
		       event);
	end_line(text);
}

static void take_sampler(struct trace_listener *listener, const struct trace_sampler *sampler)
{
	struct live_text *text = text_of(listener);

	if (!text->options.only_memory || text->has_header)
		return;
	text->has_header = true;
	memory_columns_put_header(&text->output.pending);
	line_output_end_line(&text->output);
}

static void take_event_in_columns(struct trace_listener *listener, const struct event *event)
{
	struct live_text *text = text_of(listener);

	if (event->type == EVENT_GAP) {
		take_event(listener, event);
	} else if (event->type == EVENT_MEMORY && !text->output.has_failed && wants(text, event)) {
		memory_columns_put(&text->output.pending, &text->names, event);
		line_output_end_line(&text->output);
	}
}

static void take_blocked(struct trace_listener *listener, const struct event *event)
{
	if (!text_of(listener)->options.failures_only)
		blocked_calls_add(&text_of(listener)->blocked, event);
}

static void print_blocked(void *text, const struct event *event)
{
	struct buffer *out = begin_line(text, event, NO_DURATION, true);

	syscall_put_call(out, event->syscall);
	buffer_put_text(out, " ...");
	end_line(text);
}

// A system call's line is to come before those of its kernel calls, so they wait until it has ended
// or is shown as blocked. Each release sorts all that waits, so there are fewer of them.
static void release_lines(struct live_text *text, uint64_t time_ns)
{
	struct interleaver *interleaver = &text->interleaver;

	if (!text->options.with_kernel_calls)
		interleaver_release(interleaver, time_ns);
	else if (time_ns >= interleaver->released_ns + BLOCKED_AFTER_NS + LATE_RELEASE_INTERVAL_NS)
		interleaver_release(interleaver, time_ns - BLOCKED_AFTER_NS);
}

static void advance(struct trace_listener *listener, uint64_t time_ns)
{
	struct live_text *text = text_of(listener);
	uint64_t least_ns = text->options.least_ns;
	uint64_t wait_ns = least_ns > BLOCKED_AFTER_NS ? least_ns : BLOCKED_AFTER_NS;

	if (time_ns >= wait_ns)
		blocked_calls_take(&text->blocked, time_ns - wait_ns, print_blocked, text);
	release_lines(text, time_ns);
	line_output_flush(&text->output);
	listener->has_failed = text->output.has_failed;
}

static void take_thread(struct trace_listener *listener, uint32_t number,
			const struct trace_thread *thread)
{
	live_names_add_thread(&text_of(listener)->names, thread);
}

static void take_rename(struct trace_listener *listener, uint32_t thread, const char *name)
{
	live_names_rename_thread(&text_of(listener)->names, thread, name);
}

static void take_function(struct trace_listener *listener, uint32_t number,
			  const struct trace_function *function)
{
	live_names_add_function(&text_of(listener)->names, function);
}

static void take_counter(struct trace_listener *listener, const struct trace_counter *counter)
{
	live_names_add_counter(&text_of(listener)->names, counter);
}

static void take_site(struct trace_listener *listener, const struct trace_site *site)
{
	VECTOR_PUSH(&text_of(listener)->names.site_functions, site->function);
}

static void take_object(struct trace_listener *listener, const struct trace_object *object)
{
	live_names_add_object(&text_of(listener)->names, object);
}

static void take_field(struct trace_listener *listener, const struct trace_field *field)
{
	live_names_add_field(&text_of(listener)->names, field);
}

struct error *live_text_create(const struct live_options *options, struct live_text **text)
{
	AUTO_DESTROY(live_text) struct live_text *created = NEW(struct live_text);

	TRY(line_output_init(&created->output, options->output));
	created->options = *options;
	created->interleaver = (struct interleaver){ &created->output, &created->names,
						     options->with_kernel_calls };
	created->listener = (struct trace_listener){
		.thread = take_thread,
		.rename = take_rename,
		.function = take_function,
		.event = options->only_memory ? take_event_in_columns : take_event,
		.blocked = take_blocked,
		.advance = advance,
		.counter = take_counter,
		.sampler = take_sampler,
		.site = take_site,
		.object = take_object,
		.field = take_field,
	};
	*text = TAKE(created);
	return NULL;
}

void live_text_destroy(struct live_text *text)
{
	syscall_totals_deinit(&text->totals);
	blocked_calls_deinit(&text->blocked);
	interleaver_deinit(&text->interleaver);
	live_names_deinit(&text->names);
	line_output_deinit(&text->output);
	free(text);
}

struct trace_listener *live_text_listener(struct live_text *text)
{
	return &text->listener;
}

bool live_text_finish(struct live_text *text)
{
	interleaver_release(&text->interleaver, UINT64_MAX);
	if (text->options.with_summary)
		syscall_totals_print(&text->totals, &text->output);
	line_output_finish(&text->output);
	return !text->output.has_failed;
}
