// A kernel call lies inside the system call during which it began, even if it ends later. A kernel
// call that is open when a system call begins, and returns during it, led up to it: the system call
// is then taken to begin at that return, so that the two do not overlap.
#include "analysis/filters/batch_filter.h"
#include "analysis/filters/filter.h"
#include "base/memory.h"

struct syscall_nesting_filter {
	struct batch_filter batches;
	uint32_t kernel_depth;
	uint64_t syscall_end_ns;
	bool in_syscall; // the open kernel calls are
	uint64_t passed_ns;

	struct event held;
	struct syscall *copy; // to which `held` points; NULL if none is held
};

// One allocation, with the captures behind it.
static struct syscall *copy_syscall(const struct syscall *call)
{
	struct syscall *copy = xmalloc(sizeof(*copy) + call->captures.size);

	*copy = *call;
	if (call->captures.size)
		copy->captures.bytes = memcpy(copy + 1, call->captures.bytes, call->captures.size);
	return copy;
}

static void pass(struct syscall_nesting_filter *filter, const struct event *event)
{
	bool is_call = event->type == EVENT_ENTER || event->type == EVENT_EXIT;

	if (filter->kernel_depth == 0) {
		filter->in_syscall = event->in_kernel && event->time_ns < filter->syscall_end_ns;
		if (event->type == EVENT_SYSCALL)
			filter->syscall_end_ns = event->time_ns + event->duration_ns;
		else if (is_call && !event->in_kernel)
			filter->syscall_end_ns = 0;
	}
	if (event->in_kernel)
		filter->kernel_depth += event->type == EVENT_ENTER ? 1 : -1;
	filter->passed_ns = event->time_ns;
	VECTOR_PUSH(&filter->batches.out, *event)->in_syscall = filter->in_syscall;
}

static void release_syscall(struct syscall_nesting_filter *filter)
{
	struct event *held = &filter->held;

	if (filter->passed_ns > held->time_ns) {
		held->duration_ns -= filter->passed_ns - held->time_ns;
		held->time_ns = filter->passed_ns;
	}
	VECTOR_PUSH(&filter->batches.owned, TAKE(filter->copy));
	pass(filter, held);
}

// Only the exits that follow at once are waited for.
static void take_event(struct syscall_nesting_filter *filter, const struct event *event)
{
	struct event *held = &filter->held;

	if (filter->copy) {
		if (event->in_kernel && event->type == EVENT_EXIT &&
		    event->time_ns < held->time_ns + held->duration_ns) {
			held->depth--;
			pass(filter, event);
			return;
		}
		release_syscall(filter);
	}
	if (event->type != EVENT_SYSCALL || filter->kernel_depth == 0) {
		pass(filter, event);
		return;
	}
	*held = *event;
	held->syscall = filter->copy = copy_syscall(event->syscall);
}

static void take_batch(struct batch_filter *batches, const struct event *events, size_t count)
{
	struct syscall_nesting_filter *filter = (struct syscall_nesting_filter *)batches;

	for (size_t i = 0; i < count; i++)
		take_event(filter, &events[i]);
}

static void finish(struct batch_filter *batches)
{
	struct syscall_nesting_filter *filter = (struct syscall_nesting_filter *)batches;

	if (filter->copy)
		release_syscall(filter);
}

static void deinit(struct batch_filter *batches)
{
	free(((struct syscall_nesting_filter *)batches)->copy);
}

struct event_stream *syscall_nesting_filter_create(struct event_stream *source)
{
	struct syscall_nesting_filter *filter = NEW(struct syscall_nesting_filter);

	filter->batches.finish = finish;
	filter->batches.deinit = deinit;
	return batch_filter_start(&filter->batches, source, take_batch);
}
