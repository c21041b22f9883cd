#include "analysis/filters/batch_filter.h"
#include "analysis/filters/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"

struct subtree_filter {
	struct batch_filter batches;
	const struct subtree_rules *rules;
	uint32_t kept_depth;   // open calls that were kept
	uint32_t hidden_depth; // open calls from the outermost hidden one inwards
	bool has_syscall;      // the last one was kept
};

static void keep(struct subtree_filter *filter, const struct event *event)
{
	struct event *kept = VECTOR_PUSH(&filter->batches.out, *event);

	kept->depth = filter->kept_depth;
	if (event->in_syscall)
		kept->in_syscall = filter->has_syscall;
}

static bool is_too_deep(const struct subtree_filter *filter, const struct event *event)
{
	return filter->kept_depth + (event->in_syscall && filter->has_syscall) >=
	       filter->rules->max_depth;
}

static void filter_enter(struct subtree_filter *filter, const struct event *event)
{
	const struct subtree_rules *rules = filter->rules;

	if (filter->hidden_depth || rules->excluded[event->function] ||
	    is_too_deep(filter, event)) {
		filter->hidden_depth++;
	} else if (filter->kept_depth || !rules->included || rules->included[event->function]) {
		keep(filter, event);
		filter->kept_depth++;
	}
}

static void filter_exit(struct subtree_filter *filter, const struct event *event)
{
	if (filter->hidden_depth) {
		if (--filter->hidden_depth == 0 && filter->kept_depth &&
		    filter->rules->mark_hidden) {
			keep(filter, event);
			VECTOR_LAST(&filter->batches.out)->type = EVENT_HIDDEN;
		}
	} else if (filter->kept_depth) {
		filter->kept_depth--;
		keep(filter, event);
	}
}

// As a call that no pattern names. Its time stays its caller's own, so it leaves no mark.
static void filter_leaf(struct subtree_filter *filter, const struct event *event)
{
	bool is_kept = !filter->hidden_depth && !is_too_deep(filter, event) &&
		       (filter->kept_depth || !filter->rules->included);

	if (is_kept)
		keep(filter, event);
	if (event->type == EVENT_SYSCALL && !event->in_syscall)
		filter->has_syscall = is_kept;
}

static void filter_access(struct subtree_filter *filter, const struct event *event)
{
	const struct subtree_rules *rules = filter->rules;
	uint32_t function = rules->sites[event->memory->site].function;

	if (!filter->hidden_depth && !is_too_deep(filter, event) && !rules->excluded[function] &&
	    (filter->kept_depth || !rules->included || rules->included[function]))
		keep(filter, event);
}

static void take_batch(struct batch_filter *batches, const struct event *events, size_t count)
{
	struct subtree_filter *filter = (struct subtree_filter *)batches;

	for (const struct event *event = events; event < events + count; event++) {
		if (event->type == EVENT_ENTER)
			filter_enter(filter, event);
		else if (event->type == EVENT_EXIT)
			filter_exit(filter, event);
		else if (is_kernel_leaf(event) || event->type == EVENT_MARK)
			filter_leaf(filter, event);
		else if (event_has_access(event))
			filter_access(filter, event);
		else
			keep(filter, event);
	}
}

struct event_stream *subtree_filter_create(struct event_stream *source,
					   const struct subtree_rules *rules)
{
	struct subtree_filter *filter = NEW(struct subtree_filter);

	filter->rules = rules;
	return batch_filter_start(&filter->batches, source, take_batch);
}
