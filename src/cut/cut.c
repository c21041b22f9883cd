// Without a filter on calls, each of a thread's streams is copied by itself, so that readers merge
// and nest them just as they did in the source. A filter needs them merged first.
#include "cut/cut.h"

#include "analysis/partial.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "cut/call_copy.h"
#include "cut/event_copy.h"
#include "cut/remarks.h"
#include "trace/streams/call_stream.h"
#include "trace/streams/kernel_cursor.h"

struct cutter {
	struct trace *trace;
	const struct selection *selection;
	struct time_window window;
	struct catalog_copy catalog;
	struct trace_cut cut;
	struct cut_result *result;
	VECTOR(uint32_t) earlier_states; // threads of the cut
	uint64_t gaps;
	bool has_chosen;   // an event of a type that filters on calls can drop
	uint64_t *entries; // by function: those that a filter kept
};

struct thread_copy {
	struct cutter *cutter;
	uint32_t thread; // in the source
	struct call_copy calls, kernel_calls;
	struct event_copy events;
	uint64_t end_ns; // of what was copied
};

static bool has_failed(const struct cutter *cutter)
{
	return trace_writer_failed(cutter->catalog.writer);
}

static void thread_copy_init(struct thread_copy *copy, struct cutter *cutter, uint32_t thread)
{
	struct catalog_copy *catalog = &cutter->catalog;
	uint32_t number = catalog->threads[thread] - 1;

	*copy = (struct thread_copy){ cutter, thread, .calls = { catalog, number },
				      .kernel_calls = { catalog, number, true },
				      .events = { catalog, number } };
}

static void thread_copy_deinit(struct thread_copy *copy)
{
	struct cutter *cutter = copy->cutter;
	uint64_t to_ns = cutter->window.to_ns;

	if (copy->end_ns < to_ns &&
	    thread_stream_end_ns(cutter->trace, copy->thread, cutter->window) == to_ns)
		event_copy_extend_state(&copy->events, to_ns);
	if (copy->events.has_earlier_state)
		VECTOR_PUSH(&cutter->earlier_states, copy->events.thread);
	call_copy_deinit(&copy->calls);
	call_copy_deinit(&copy->kernel_calls);
	event_copy_deinit(&copy->events);
}

static void copy_other_event(struct thread_copy *copy, const struct event *event)
{
	struct cutter *cutter = copy->cutter;

	if (event->type == EVENT_HIDDEN ||
	    (event->type == EVENT_SAMPLE && event->sample->hidden_frames))
		cutter->cut.flags |= CUT_HIDES_CALLEES;
	if (event->type == EVENT_HIDDEN)
		return;
	event_copy_take(&copy->events, event);
	copy->end_ns = larger(copy->end_ns, event->time_ns + event->duration_ns);
	cutter->result->events++;
	cutter->gaps += event->type == EVENT_GAP;
	cutter->has_chosen |= event->type >= EVENT_SYSCALL && event->type != EVENT_SCHED;
}

// A stream of kernel calls alone does not say that they are such.
static void copy_batch(struct thread_copy *copy, const struct event *event, size_t count,
		       bool is_kernel)
{
	for (const struct event *end = event + count, *next; event < end; event = next) {
		if (event->type > EVENT_STALL) {
			copy_other_event(copy, event);
			next = event + 1;
			continue;
		}
		next = call_copy_take(is_kernel || event->in_kernel ? &copy->kernel_calls
								    : &copy->calls,
				      event, end);
		copy->end_ns = larger(copy->end_ns, next[-1].time_ns);
		copy->cutter->result->events += (uint64_t)(next - event);
		copy->cutter->has_chosen |= event->type != EVENT_STALL;
	}
}

static void copy_call_stream(struct thread_copy *copy, enum chunk_kind kind,
			     struct progress *progress)
{
	struct cutter *cutter = copy->cutter;
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		call_stream_create(cutter->trace, copy->thread, kind, cutter->window, progress);
	const struct event *events;

	for (size_t count; !has_failed(cutter) && (count = stream->next(stream, &events));)
		copy_batch(copy, events, count, kind == CHUNK_KERNEL_CALLS);
}

static void copy_thread(struct cutter *cutter, uint32_t thread, struct progress *progress)
{
	const struct thread_parts *parts = &cutter->trace->storage->threads[thread];
	struct time_window window = cutter->window;
	CLEANUP(thread_copy_deinit) struct thread_copy copy;

	thread_copy_init(&copy, cutter, thread);
	copy_call_stream(&copy, CHUNK_CALLS, progress);
	copy_call_stream(&copy, CHUNK_KERNEL_CALLS, progress);
	for (size_t i = 0; i < KERNEL_KINDS; i++) {
		CLEANUP(kernel_cursor_deinit)
		struct kernel_cursor cursor = kernel_cursor_over(
			cutter->trace, thread, kernel_kinds[i].chunk, window, progress);

		while (!has_failed(cutter) && kernel_cursor_step(&cursor))
			copy_other_event(&copy, &cursor.event);
	}
	for (size_t i = 0; i < parts->note_count; i++)
		if (parts->notes[i].time_ns >= window.from_ns &&
		    parts->notes[i].time_ns < window.to_ns)
			copy_other_event(&copy, &parts->notes[i]);
}

static void survey_thread(struct cutter *cutter, uint32_t thread)
{
	static const enum chunk_kind kinds[] = { CHUNK_SAMPLES, CHUNK_MEMORY, CHUNK_BRANCHES };

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		CLEANUP(kernel_cursor_deinit)
		struct kernel_cursor cursor =
			kernel_cursor_over(cutter->trace, thread, kinds[i], cutter->window, NULL);

		while (kernel_cursor_step(&cursor))
			catalog_copy_survey(&cutter->catalog, &cursor.event);
	}
}

static void copy_unfiltered(struct cutter *cutter, const char *label)
{
	CLEANUP(progress_deinit) struct progress progress;
	uint32_t threads = (uint32_t)cutter->trace->threads.count;
	uint64_t work = 0;

	for (uint32_t thread = 0; thread < threads; thread++) {
		if (!cutter->catalog.threads[thread])
			continue;
		survey_thread(cutter, thread);
		work += thread_stream_work(cutter->trace, thread, cutter->window);
	}
	catalog_copy_surveyed(&cutter->catalog);
	progress_init(&progress, label, work);
	for (uint32_t thread = 0; thread < threads; thread++)
		if (cutter->catalog.threads[thread])
			copy_thread(cutter, thread, label ? &progress : NULL);
}

static struct event_stream *filtered_stream(const struct cutter *cutter, const char *label)
{
	struct selection selection = *cutter->selection;

	selection.mark_hidden = true;
	return selection_stream_create(cutter->trace, &selection, ORDER_BY_THREAD, label);
}

static void survey_filtered(struct cutter *cutter)
{
	AUTO_DESTROY(event_stream) struct event_stream *stream = filtered_stream(cutter, NULL);
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		for (size_t i = 0; i < count; i++)
			catalog_copy_survey(&cutter->catalog, &events[i]);
	catalog_copy_surveyed(&cutter->catalog);
}

static void count_entries(uint64_t *by_function, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (events[i].type == EVENT_ENTER)
			by_function[events[i].function]++;
}

// Only a reading without the filters tells which of the kept functions have lost calls.
static void mark_thinned_functions(struct cutter *cutter, const char *label)
{
	const struct selection unfiltered = { cutter->window, .tids = cutter->selection->tids };
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(cutter->trace, &unfiltered, ORDER_BY_THREAD, label);
	AUTO_FREE uint64_t *all = xcalloc(cutter->trace->functions.count + 1, sizeof(*all));
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		count_entries(all, events, count);
	for (uint32_t i = 0; i < cutter->trace->functions.count; i++)
		if (cutter->entries[i] && cutter->entries[i] < all[i])
			trace_writer_mark_partial(cutter->catalog.writer,
						  catalog_copy_function(&cutter->catalog, i),
						  cutter->result->from_ns, THINNED_REASON);
}

static void copy_filtered(struct cutter *cutter, const char *label)
{
	const struct trace_totals *totals = &cutter->trace->totals;

	if (totals->samples || totals->accesses || totals->branches)
		survey_filtered(cutter);

	AUTO_DESTROY(event_stream) struct event_stream *stream = filtered_stream(cutter, label);
	const struct event *events;

	cutter->entries = xcalloc(cutter->trace->functions.count + 1, sizeof(*cutter->entries));
	for (size_t count = stream->next(stream, &events); count && !has_failed(cutter);) {
		CLEANUP(thread_copy_deinit) struct thread_copy copy;

		thread_copy_init(&copy, cutter, events->thread);
		do {
			count_entries(cutter->entries, events, count);
			copy_batch(&copy, events, count, false);
			count = stream->next(stream, &events);
		} while (count && events->thread == copy.thread && !has_failed(cutter));
	}
	if (cutter->has_chosen && !has_failed(cutter))
		mark_thinned_functions(cutter, label);
}

// They keep their order, by which readers merge the events of one moment.
static void list_threads(struct cutter *cutter)
{
	struct trace *trace = cutter->trace;

	for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
		if (!selection_has_thread(cutter->selection, &trace->threads.items[thread]))
			continue;

		AUTO_DESTROY(event_stream)
		struct event_stream *stream =
			thread_stream_create(trace, thread, cutter->window, NULL);

		if (stream->first_ns != UINT64_MAX || !selection_narrows(cutter->selection)) {
			catalog_copy_thread(&cutter->catalog, thread);
			cutter->result->threads++;
		}
	}
}

static void describe_cut(const struct cutter *cutter)
{
	trace_writer_set_cut(cutter->catalog.writer, cutter->result->from_ns, &cutter->cut,
			     cutter->earlier_states.items, cutter->earlier_states.count);
}

static struct error *finish(struct cutter *cutter)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	struct catalog_copy *catalog = &cutter->catalog;
	const char *damage = cutter->trace->cut.source_damage ?: cutter->trace->damage;

	cutter->cut.source_damage = catalog->redacts ? redact_sentence(&texts, damage) : damage;
	describe_cut(cutter);
	catalog_copy_partial(catalog, cutter->window.to_ns);
	remark_on_lacks(catalog, &cutter->cut, cutter->gaps);

	struct error *error = trace_writer_finish(catalog->writer, cutter->result->to_ns);

	cutter->result->size = trace_writer_size(catalog->writer);
	return error_remedy(error, "make room for it, or choose less of the trace");
}

static bool is_empty(const struct cutter *cutter)
{
	if (selection_filters_calls(cutter->selection))
		return !cutter->has_chosen;
	return !cutter->result->events && selection_narrows(cutter->selection);
}

static void cutter_deinit(struct cutter *cutter)
{
	catalog_copy_deinit(&cutter->catalog);
	VECTOR_DEINIT(&cutter->earlier_states);
	free(cutter->entries);
}

struct error *cut_trace(struct trace *trace, const struct cut_options *options, int fd,
			struct cut_result *result)
{
	struct time_window window = selection_window(options->selection, trace);
	CLEANUP(cutter_deinit)
	struct cutter cutter = {
		.trace = trace,
		.selection = options->selection,
		.window = window,
		.cut = { trace->cut.flags | CUT_MADE | (options->redacts ? CUT_REDACTED : 0),
			 window.to_ns <= trace->duration_ns ? window.to_ns : 0 },
		.result = result,
	};

	if (options->selection->tids.count || selection_filters_calls(options->selection))
		cutter.cut.flags |= CUT_CHOOSES;
	*result = (struct cut_result){ larger(window.from_ns, trace->beginning_ns),
				       smaller(window.to_ns, trace->duration_ns) };
	catalog_copy_init(&cutter.catalog, trace, fd, options->redacts);
	// Also now, so that a copy of the cut that lacks its end still says what it is.
	describe_cut(&cutter);
	remark_on_choice(&cutter.catalog, options->selection);
	list_threads(&cutter);
	if (selection_filters_calls(options->selection))
		copy_filtered(&cutter, options->progress_label);
	else
		copy_unfiltered(&cutter, options->progress_label);
	if (!has_failed(&cutter) && is_empty(&cutter))
		return error_remedy(
			error_new("the options choose nothing in %s", trace->path),
			"'weft info' shows its times and threads, and 'weft report' its "
			"functions");
	return finish(&cutter);
}
