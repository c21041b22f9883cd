#include "analysis/selection.h"

#include <inttypes.h>

#include "analysis/filters/filter.h"
#include "analysis/function_set.h"
#include "analysis/window_end.h"
#include "base/memory.h"
#include "base/units.h"
#include "trace/cut_edges.h"

// Gives out its parts one after another, and owns what they share.
struct selection_stream {
	struct event_stream stream;
	VECTOR(struct event_stream *) parts;
	size_t current;
	bool *included, *excluded;
	struct subtree_rules rules;
	struct progress progress;
	bool shows_progress;
};

void selection_init(struct selection *selection)
{
	*selection = (struct selection){ .window = WHOLE_TRACE };
}

void selection_deinit(struct selection *selection)
{
	VECTOR_DEINIT(&selection->tids);
	VECTOR_DEINIT(&selection->included);
	VECTOR_DEINIT(&selection->excluded);
}

static bool prunes_subtrees(const struct selection *selection)
{
	return selection->included.count || selection->excluded.count || selection->max_depth;
}

bool selection_filters_calls(const struct selection *selection)
{
	return prunes_subtrees(selection) || selection->least_ns;
}

static bool reads_only_accesses(const struct selection *selection)
{
	return selection->wants_only_accesses && !prunes_subtrees(selection);
}

bool selection_narrows(const struct selection *selection)
{
	return selection->window.from_ns || selection->window.to_ns != UINT64_MAX ||
	       selection->tids.count || selection->least_ns || selection->counter_from_one ||
	       prunes_subtrees(selection);
}

bool selection_has_thread(const struct selection *selection, const struct trace_thread *thread)
{
	VECTOR_FOR_EACH(tid, &selection->tids)
		if (*tid == thread->tid)
			return true;
	return !selection->tids.count;
}

struct time_window selection_window(const struct selection *selection, const struct trace *trace)
{
	struct time_window window = selection->window;

	if (trace->cut.to_ns && trace->cut.to_ns < window.to_ns)
		window.to_ns = trace->cut.to_ns;
	return window;
}

static bool reads_thread(const struct selection *selection, const struct trace *trace,
			 uint32_t thread)
{
	return (!selection->threads || selection->threads[thread]) &&
	       selection_has_thread(selection, &trace->threads.items[thread]);
}

uint64_t selection_time_origin(const struct selection *selection, const struct trace *trace)
{
	return selection->wall_clock ? trace->header.start_realtime_ns : 0;
}

static bool trace_has_tid(const struct trace *trace, int32_t tid)
{
	VECTOR_FOR_EACH(thread, &trace->threads)
		if (thread->tid == tid)
			return true;
	return false;
}

static bool trace_has_any_samples(const struct trace *trace)
{
	return trace->totals.samples || trace->totals.accesses || trace->totals.branches;
}

static void check_pattern(struct trace *trace, const char *option, const char *pattern)
{
	if (pattern_names_a_function(trace, pattern))
		return;

	struct error *reason = pattern_explain_absence(trace, pattern);

	if (reason)
		error_report(error_context(reason, "%s", option));
	else
		notice("%s '%s' matches no function that was %s in %s", option, pattern,
		       trace_has_any_samples(trace) ? "called or sampled" : "called", trace->path);
}

static void check_window(struct time_window window, const struct trace *trace)
{
	bool is_late = window.from_ns > trace->duration_ns;

	if (is_late && !trace->beginning_ns)
		notice("--from is past the end of %s, which lasts %s", trace->path,
		       format_duration(trace->duration_ns).text);
	else if (is_late || window.to_ns <= trace->beginning_ns)
		notice("%s of %s, which keeps %.6fs to %.6fs of its recording",
		       is_late ? "--from is past the end" : "--to is before the beginning",
		       trace->path, (double)trace->beginning_ns / NS_PER_S,
		       (double)trace->duration_ns / NS_PER_S);
}

void selection_check(const struct selection *selection, struct trace *trace)
{
	VECTOR_FOR_EACH(pattern, &selection->included)
		check_pattern(trace, "-F", *pattern);
	VECTOR_FOR_EACH(pattern, &selection->excluded)
		check_pattern(trace, "-N", *pattern);
	VECTOR_FOR_EACH(tid, &selection->tids)
		if (!trace_has_tid(trace, *tid))
			notice("--tid %" PRId32 " matches no thread in %s; weft info lists them",
			       *tid, trace->path);
	check_window(selection->window, trace);
	if (selection->least_ns && trace_has_any_samples(trace))
		notice("-t leaves out all samples, since they have no duration");
}

static void end_progress(struct selection_stream *chosen)
{
	if (chosen->shows_progress)
		progress_deinit(&chosen->progress);
	chosen->shows_progress = false;
}

static size_t selection_stream_next(struct event_stream *stream, const struct event **events)
{
	struct selection_stream *chosen = (struct selection_stream *)stream;

	if (chosen->progress.watcher && chosen->progress.watcher->has_given_up)
		return 0;
	for (; chosen->current < chosen->parts.count; chosen->current++) {
		struct event_stream *part = chosen->parts.items[chosen->current];
		size_t count = part->next(part, events);

		if (count)
			return count;
		event_stream_destroy(part);
	}
	end_progress(chosen);
	return 0;
}

static void selection_stream_destroy(struct event_stream *stream)
{
	struct selection_stream *chosen = (struct selection_stream *)stream;

	for (size_t i = chosen->current; i < chosen->parts.count; i++)
		event_stream_destroy(chosen->parts.items[i]);
	end_progress(chosen);
	VECTOR_DEINIT(&chosen->parts);
	free(chosen->included);
	free(chosen->excluded);
	free(chosen);
}

static void make_rules(struct selection_stream *chosen, const struct trace *trace,
		       const struct selection *selection)
{
	if (selection->included.count)
		chosen->included = function_set_create(trace, selection->included.items,
						       selection->included.count);
	chosen->excluded =
		function_set_create(trace, selection->excluded.items, selection->excluded.count);
	chosen->rules = (struct subtree_rules){
		.included = chosen->included,
		.excluded = chosen->excluded,
		.sites = trace->sites.items,
		.max_depth = selection->max_depth ? selection->max_depth : UINT32_MAX,
		.mark_hidden = selection->mark_hidden,
	};
}

static void start_progress(struct selection_stream *chosen, struct trace *trace,
			   const struct selection *selection, const char *label)
{
	uint64_t work = 0;

	for (uint32_t thread = 0; thread < trace->threads.count; thread++)
		if (reads_thread(selection, trace, thread))
			work += (reads_only_accesses(selection)
					 ? access_stream_work
					 : thread_stream_work)(trace, thread, selection->window);
	progress_init(&chosen->progress, label, work);
	chosen->progress.watcher = selection->watcher;
	chosen->shows_progress = true;
}

struct edge_stream {
	struct event_stream stream;
	struct event_stream *source;
	const struct trace *trace;
	struct event restored;
};

// A thread's stream gives each system call and each change of state in a batch of its own.
static size_t edge_stream_next(struct event_stream *stream, const struct event **events)
{
	struct edge_stream *edges = (struct edge_stream *)stream;
	size_t count = edges->source->next(edges->source, events);

	if (count == 1) {
		edges->restored = **events;
		cut_restore_edge(edges->trace, &edges->restored);
		*events = &edges->restored;
	}
	return count;
}

static void edge_stream_destroy(struct event_stream *stream)
{
	event_stream_destroy(((struct edge_stream *)stream)->source);
	free(stream);
}

static struct event_stream *restore_edges(struct event_stream *source, const struct trace *trace)
{
	struct edge_stream *edges = NEW(struct edge_stream);

	*edges = (struct edge_stream){ { edge_stream_next, edge_stream_destroy, source->first_ns },
				       source,
				       trace };
	return &edges->stream;
}

static void add_thread(struct selection_stream *chosen, struct trace *trace,
		       const struct selection *selection, uint32_t thread)
{
	struct event_stream *part =
		(reads_only_accesses(selection) ? access_stream_create : thread_stream_create)(
			trace, thread, selection_window(selection, trace),
			chosen->shows_progress ? &chosen->progress : NULL);

	if (trace->cut.flags)
		part = restore_edges(part, trace);
	if (trace->has_kernel_calls && trace->totals.syscalls &&
	    (selection->nest_in_syscalls || prunes_subtrees(selection)))
		part = syscall_nesting_filter_create(part);
	if (prunes_subtrees(selection))
		part = subtree_filter_create(part, &chosen->rules);
	if (trace->totals.samples && (prunes_subtrees(selection) || selection->counter_from_one))
		part = sample_filter_create(part, selection_counter(selection),
					    prunes_subtrees(selection) ? &chosen->rules : NULL);
	if (selection->least_ns) {
		uint64_t to_ns = selection->window.to_ns;

		part = duration_filter_create(part, selection->least_ns, selection->mark_hidden);
		duration_filter_set_end(
			part, to_ns,
			least_at_window_end(trace, thread, to_ns, selection->least_ns));
	}
	if (selection->sum_off_cpu && trace->totals.sched_changes)
		part = off_cpu_filter_create(
			part, (struct off_cpu_rules){
				      selection->least_ns, selection->included.count,
				      thread_stream_end_ns(trace, thread, selection->window) });
	if (selection->fold_leaves)
		part = leaf_filter_create(part);
	VECTOR_PUSH(&chosen->parts, part);
}

static struct selection_stream *create_empty(struct trace *trace, const struct selection *selection)
{
	struct selection_stream *chosen = NEW(struct selection_stream);

	chosen->stream.next = selection_stream_next;
	chosen->stream.destroy = selection_stream_destroy;
	make_rules(chosen, trace, selection);
	return chosen;
}

struct event_stream *selection_thread_stream_create(struct trace *trace,
						    const struct selection *selection,
						    uint32_t thread)
{
	struct selection_stream *chosen = create_empty(trace, selection);

	add_thread(chosen, trace, selection, thread);
	chosen->stream.first_ns = chosen->parts.items[0]->first_ns;
	return &chosen->stream;
}

struct event_stream *selection_stream_create(struct trace *trace, const struct selection *selection,
					     enum event_order order, const char *progress_label)
{
	struct selection_stream *chosen = create_empty(trace, selection);

	if (progress_label || selection->watcher)
		start_progress(chosen, trace, selection, progress_label);
	for (uint32_t thread = 0; thread < trace->threads.count; thread++)
		if (reads_thread(selection, trace, thread))
			add_thread(chosen, trace, selection, thread);
	if (order == ORDER_BY_TIME && chosen->parts.count > 1) {
		chosen->parts.items[0] =
			merged_stream_create(chosen->parts.items, chosen->parts.count);
		chosen->parts.count = 1;
	}
	return &chosen->stream;
}
