// No user code runs during a kernel call, yet the two streams may say so. There are three cures:
//
// - Near an edge of the outermost kernel call, the clocks disagree. That edge moves past the user's
//   event, so the times of user calls are the same with kernel calls as without.
// - User calls that are cut off, as by an exec, end when the kernel's calls have ended.
// - For any other event the kernel's calls are switched out like a coroutine's, and resumed later.
#include "trace/streams/nested_stream.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/event_values.h"
#include "trace/streams/kernel_call_queue.h"

enum {
	BATCH_EVENTS = 256,
	SKEW_NS = 1000,
	LOOKAHEAD_EVENTS = 64, // more than can happen in twice that time
};

struct kernel_frame {
	struct event entry; // without values
	struct kernel_place place;
	uint64_t start_run_ns;
};

struct cut_call {
	struct event exit;
	uint64_t run_ns;
};

struct nested_stream {
	struct event_stream stream;
	struct event_stream *user;
	const struct event *pending; // the rest of the user's batch
	size_t pending_count;
	struct kernel_call_queue kernel;
	uint64_t window_end_ns;

	uint64_t now_ns, stall_end_ns, stalled_ns;
	uint32_t depth;
	VECTOR(struct kernel_frame) frames;
	size_t shown; // of the frames; the inner ones are switched out
	VECTOR(struct cut_call) cut;
	size_t cut_passed;

	VECTOR(struct event) out;
	struct value_store out_values;
};

static bool is_call(const struct event *event)
{
	return event->type == EVENT_ENTER || event->type == EVENT_EXIT;
}

static bool is_cut_off(const struct event *event)
{
	return event->type == EVENT_EXIT && event->how == EXIT_UNFINISHED;
}

// It stands still during a stall.
static uint64_t run_clock(const struct nested_stream *nest, uint64_t time_ns)
{
	return larger(time_ns, nest->stall_end_ns) - nest->stalled_ns;
}

static uint64_t advance(struct nested_stream *nest, uint64_t time_ns)
{
	nest->now_ns = larger(nest->now_ns, time_ns);
	return run_clock(nest, nest->now_ns);
}

static void put(struct nested_stream *nest, struct event event)
{
	nest->depth -= event.type == EVENT_EXIT;
	event.time_ns = nest->now_ns;
	event.depth = nest->depth;
	nest->depth += event.type == EVENT_ENTER;
	if (event.in_kernel)
		value_store_keep(&nest->out_values, (struct packed_values *)event.values);
	VECTOR_PUSH(&nest->out, event);
}

static void put_kernel_exit(struct nested_stream *nest, struct event exit, uint64_t run_ns)
{
	struct kernel_frame *frame = &nest->frames.items[--nest->shown];

	exit.earlier_ns = frame->entry.earlier_ns;
	exit.duration_ns = run_ns - frame->start_run_ns;
	frame->entry.earlier_ns += exit.duration_ns;
	put(nest, exit);
}

static void pass_kernel_event(struct nested_stream *nest, uint64_t latest_ns)
{
	struct event event = kernel_call_queue_take(&nest->kernel);
	uint64_t run_ns = advance(nest, smaller(event.time_ns, latest_ns));

	if (event.type == EVENT_EXIT) {
		put_kernel_exit(nest, event, run_ns);
		nest->frames.count--;
		return;
	}
	if (event.type == EVENT_ENTER) {
		VECTOR_PUSH(&nest->frames,
			    (struct kernel_frame){ event, event_kernel_place(&event), run_ns })
			->entry.has_values = false;
		nest->shown++;
	}
	put(nest, event);
}

static void switch_out(struct nested_stream *nest, uint64_t time_ns)
{
	const struct kernel_frame *frame = &nest->frames.items[nest->shown - 1];
	struct event exit = frame->entry;

	exit.type = EVENT_EXIT;
	exit.how = EXIT_SWITCHED;
	exit.resumed = false;
	kernel_call_set_place(&exit, frame->place);
	put_kernel_exit(nest, exit, advance(nest, time_ns));
}

// A call whose return was missed gets none of the time until that was noticed.
static void resume(struct nested_stream *nest, const struct event *next)
{
	struct kernel_frame *frame = &nest->frames.items[nest->shown++];
	struct event entry = frame->entry;
	bool was_missed = is_cut_off(next) && next->time_ns < nest->window_end_ns;

	frame->start_run_ns = advance(nest, was_missed ? next->time_ns : 0);
	entry.resumed = true;
	kernel_call_set_place(&entry, frame->place);
	put(nest, entry);
}

static void pass_cut_call(struct nested_stream *nest)
{
	struct cut_call call = nest->cut.items[nest->cut_passed++];

	call.exit.duration_ns += advance(nest, call.exit.time_ns) - call.run_ns;
	put(nest, call.exit);
	if (nest->cut_passed == nest->cut.count)
		nest->cut_passed = nest->cut.count = 0;
}

static void follow_stall(struct nested_stream *nest, const struct event *stall)
{
	nest->stall_end_ns = stall->time_ns + stall->duration_ns;
	nest->stalled_ns += stall->duration_ns;
}

static struct event take_user_event(struct nested_stream *nest)
{
	nest->pending_count--;
	return *nest->pending++;
}

// When the kernel's stack will next be empty, or UINT64_MAX if that is far off.
static uint64_t kernel_return_ns(struct nested_stream *nest)
{
	for (size_t ahead = 0; ahead < LOOKAHEAD_EVENTS; ahead++) {
		const struct event *event = kernel_call_queue_peek(&nest->kernel, ahead);

		if (event && event->type == EVENT_EXIT && event->depth == 0)
			return event->time_ns;
	}
	return UINT64_MAX;
}

// The user's next event is earlier than the kernel's, and kernel calls are open.
static void resolve_overlap(struct nested_stream *nest)
{
	const struct event *user = nest->pending;

	if (!is_call(user)) {
		advance(nest, user->time_ns);
		if (user->type == EVENT_STALL)
			follow_stall(nest, user);
		put(nest, take_user_event(nest));
	} else if (is_cut_off(user)) {
		struct cut_call call = { take_user_event(nest), run_clock(nest, user->time_ns) };

		call.exit.has_values = false; // they would not last, and it has no result
		VECTOR_PUSH(&nest->cut, call);
	} else if (kernel_return_ns(nest) <= user->time_ns + SKEW_NS) {
		pass_kernel_event(nest, user->time_ns);
	} else {
		switch_out(nest, user->time_ns);
	}
}

// With no kernel call shown.
static bool user_comes_first(struct nested_stream *nest, const struct event *user)
{
	const struct event *kernel = kernel_call_queue_peek(&nest->kernel, 0);

	if (!kernel || user->time_ns < kernel->time_ns)
		return true;
	if (is_cut_off(user))
		return false;

	uint64_t late_ns = user->time_ns - kernel->time_ns;

	if (late_ns == 0)
		return true;
	if (late_ns > SKEW_NS || !is_call(user) || nest->frames.count ||
	    kernel->type != EVENT_ENTER)
		return false;
	return kernel_return_ns(nest) > user->time_ns + late_ns;
}

// Returns false if the next event is the user's own to deliver, or there is none.
static bool step(struct nested_stream *nest)
{
	const struct event *user = nest->pending_count ? nest->pending : NULL;

	if (nest->shown == 0 && nest->cut.count) {
		pass_cut_call(nest);
		return true;
	}
	if (nest->shown == 0 && user && user_comes_first(nest, user))
		return false;

	const struct event *kernel = kernel_call_queue_peek(&nest->kernel, 0);

	if (!kernel)
		return false;
	if (nest->shown > 0 && user && user->time_ns < kernel->time_ns)
		resolve_overlap(nest);
	else if (nest->shown < nest->frames.count)
		resume(nest, kernel);
	else
		pass_kernel_event(nest, UINT64_MAX);
	return true;
}

// They go on without a copy.
static size_t pass_user_events(struct nested_stream *nest, const struct event **events)
{
	size_t count = 0;

	*events = nest->pending;
	for (; count < nest->pending_count && user_comes_first(nest, *events + count); count++) {
		const struct event *event = *events + count;

		if (event->type == EVENT_STALL)
			follow_stall(nest, event);
		nest->now_ns = event->time_ns;
		nest->depth = event->depth + (event->type == EVENT_ENTER);
	}
	if (count)
		nest->pending += count;
	nest->pending_count -= count;
	return count;
}

static void release(struct nested_stream *nest)
{
	kernel_call_queue_deinit(&nest->kernel);
	value_store_deinit(&nest->out_values);
	VECTOR_DEINIT(&nest->frames);
	VECTOR_DEINIT(&nest->cut);
	VECTOR_DEINIT(&nest->out);
}

static size_t next_nested(struct event_stream *stream, const struct event **events)
{
	struct nested_stream *nest = (struct nested_stream *)stream;

	nest->out.count = 0;
	value_store_deinit(&nest->out_values);
	do {
		if (nest->pending_count == 0)
			nest->pending_count = nest->user->next(nest->user, &nest->pending);
	} while (nest->out.count < BATCH_EVENTS && step(nest));
	*events = nest->out.items;

	size_t count = nest->out.count ?: pass_user_events(nest, events);

	if (count == 0)
		release(nest);
	return count;
}

static void destroy_nested(struct event_stream *stream)
{
	struct nested_stream *nest = (struct nested_stream *)stream;

	release(nest);
	event_stream_destroy(nest->user);
	free(nest);
}

struct event_stream *nested_stream_create(struct event_stream *user, struct event_stream *kernel,
					  struct time_window window)
{
	struct nested_stream *nest = NEW(struct nested_stream);

	nest->stream = (struct event_stream){ next_nested, destroy_nested,
					      smaller(user->first_ns, kernel->first_ns) };
	nest->user = user;
	nest->window_end_ns = window.to_ns;
	nest->kernel.source = kernel;
	return &nest->stream;
}
