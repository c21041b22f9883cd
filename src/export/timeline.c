#include "export/timeline.h"

#include "base/map.h"
#include "base/numbers.h"
#include "export/state_track.h"

// A stall or a system call: one event, whose slice's end is yet to be put.
struct span {
	bool is_open;
	uint64_t end_ns;
	const char *title, *category;
};

struct timeline {
	const struct trace *trace;
	struct timeline_writer *writer;
	struct map unannounced; // from a pid that has no track yet to the thread that names it
	uint32_t thread;
	struct state_track states;
	struct span span;
	struct syscall_name syscall_name;
	// A span is set aside until the kernel call that began in it, at this depth, has ended.
	struct span enclosing;
	struct syscall_name enclosing_name;
	uint32_t enclosed_depth;
};

// A process is named after its main thread, and after the last one if an exec renamed it.
static void find_process_names(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->trace->threads.count; i++) {
		const struct trace_thread *thread = &timeline->trace->threads.items[i];
		uint64_t pid = (uint32_t)thread->pid;

		if (thread->tid == thread->pid || !map_find(&timeline->unannounced, pid))
			*map_insert(&timeline->unannounced, pid) = i;
	}
}

static void start_track(struct timeline *timeline, uint32_t thread)
{
	const struct trace_thread *threads = timeline->trace->threads.items;
	uint64_t pid = (uint32_t)threads[thread].pid;
	const uint64_t *namesake = map_find(&timeline->unannounced, pid);
	struct track track = { .thread = thread };

	if (namesake && (thread_has_own_id(&threads[thread]) || threads[thread].pid <= 0)) {
		track.first_of_process = true;
		track.process_name = thread_is_interrupt(&threads[thread])
					     ? "[interrupts]"
					     : threads[*namesake].name;
		map_remove(&timeline->unannounced, pid);
	}
	timeline->thread = thread;
	timeline->writer->start_track(timeline->writer, &track);
}

static void end_span(struct timeline *timeline, uint64_t latest_ns)
{
	struct span *span = &timeline->span;
	struct point end;

	if (!span->is_open)
		return;
	span->is_open = false;
	end.phase = POINT_END;
	end.time_ns = smaller(span->end_ns, latest_ns);
	end.function = NOT_A_CALL;
	end.title = span->title;
	end.category = span->category;
	end.details.count = 0;
	timeline->writer->put_point(timeline->writer, &end);
}

static void enter_enclosed(struct timeline *timeline, const struct event *event)
{
	if (event->type == EVENT_EXIT || !timeline->span.is_open || timeline->enclosing.is_open ||
	    event->time_ns >= timeline->span.end_ns)
		return;
	timeline->enclosing = timeline->span;
	timeline->enclosing_name = timeline->syscall_name;
	timeline->enclosed_depth = event->depth;
	timeline->span.is_open = false;
}

static void leave_enclosed(struct timeline *timeline, const struct event *event)
{
	uint64_t end_ns = event->time_ns + (event->type == EVENT_LEAF ? event->duration_ns : 0);

	if (event->type == EVENT_ENTER || !timeline->enclosing.is_open ||
	    event->depth != timeline->enclosed_depth)
		return;
	timeline->span = timeline->enclosing;
	timeline->span.end_ns = larger(timeline->span.end_ns, end_ns);
	timeline->syscall_name = timeline->enclosing_name;
	timeline->enclosing.is_open = false;
}

// A span ends no later than the next event that begins or ends a slice, so that slices always nest.
static bool may_lie_in_span(const struct event *event)
{
	return event->type == EVENT_GAP || event->type == EVENT_PROCESS ||
	       event->type == EVENT_SCHED || event->type == EVENT_CUSTOM ||
	       event->type == EVENT_MARK || event->type == EVENT_SAMPLE || event_has_access(event);
}

static const char *access_title(const struct trace *trace, const struct memory_access *access)
{
	if (access->field != NO_FIELD)
		return trace->fields.items[access->field].name;
	return access->object == NO_OBJECT ? "[memory]" : trace->objects.items[access->object].name;
}

static void describe(struct point *point, struct timeline *timeline, const struct event *event)
{
	static const char *const process_titles[] = {
		[PROCESS_FORK] = "[fork]",
		[PROCESS_EXEC] = "[exec]",
		[PROCESS_SIGNAL] = "[signal]",
		[PROCESS_EXIT] = "[exit]",
	};

	point->phase = POINT_INSTANT;
	point->time_ns = event->time_ns;
	point->function = NOT_A_CALL;
	point->title = NULL;
	point->category = "weft";
	point->details.count = 0;
	details_add_brief(&point->details, timeline->trace, event);
	switch ((enum event_type)event->type) {
	case EVENT_ENTER:
	case EVENT_EXIT:
		point->phase = event->type == EVENT_ENTER ? POINT_BEGIN : POINT_END;
		point->function = event->function;
		break;
	case EVENT_STALL:
		point->phase = POINT_BEGIN;
		point->title = "[stall]";
		break;
	case EVENT_GAP:
		point->title = "[gap]";
		break;
	case EVENT_PROCESS:
		point->title = process_titles[event->process->what];
		break;
	case EVENT_SYSCALL:
		timeline->syscall_name = syscall_name(event->syscall);
		point->phase = event->duration_ns ? POINT_BEGIN : POINT_INSTANT;
		point->title = timeline->syscall_name.text;
		point->category = "syscall";
		break;
	case EVENT_CUSTOM:
		point->title = event->custom->name;
		point->category = "custom";
		break;
	case EVENT_MARK:
		point->title = *event->mark->text ? event->mark->text : "[mark]";
		point->category = "mark";
		break;
	case EVENT_SAMPLE:
		point->title =
			timeline->trace->functions.items[event->sample->frames[0].function].name;
		point->category = "sample";
		break;
	case EVENT_MEMORY:
		point->title = access_title(timeline->trace, event->memory);
		point->category = "memory";
		break;
	case EVENT_BRANCH:
		point->title = "[branch]";
		point->category = "branch";
		break;
	case EVENT_SCHED: // is no point
		break;
	}
}

// A call of no length is an instant: viewers would hide its slice, or pair its two ends wrongly.
static void put_leaf(struct timeline *timeline, const struct event *leaf)
{
	struct event half = *leaf;
	struct point point;

	half.type = EVENT_ENTER;
	describe(&point, timeline, &half);
	half.type = EVENT_EXIT;
	half.time_ns += leaf->duration_ns;
	if (leaf->duration_ns) {
		timeline->writer->put_point(timeline->writer, &point);
		describe(&point, timeline, &half);
	} else {
		point.phase = POINT_INSTANT;
		details_add_brief(&point.details, timeline->trace, &half);
	}
	timeline->writer->put_point(timeline->writer, &point);
}

static void put_other(struct timeline *timeline, const struct event *event)
{
	struct point point;

	describe(&point, timeline, event);
	timeline->writer->put_point(timeline->writer, &point);
	if (point.phase != POINT_BEGIN || event->type == EVENT_ENTER)
		return;
	timeline->span = (struct span){ true, event->time_ns + event->duration_ns, point.title,
					point.category };
}

static void end_thread(struct timeline *timeline)
{
	end_span(timeline, UINT64_MAX);
	state_track_end(&timeline->states);
}

static void put_event(void *context, const struct event *event)
{
	struct timeline *timeline = context;

	if (event->thread != timeline->thread) {
		end_thread(timeline);
		start_track(timeline, event->thread);
	}
	if (event->in_kernel)
		enter_enclosed(timeline, event);
	if (!may_lie_in_span(event) || event->time_ns >= timeline->span.end_ns)
		end_span(timeline, event->time_ns);
	state_track_add(&timeline->states, event);
	if (event->type == EVENT_LEAF)
		put_leaf(timeline, event);
	else if (event->type != EVENT_SCHED)
		put_other(timeline, event);
	if (event->in_kernel)
		leave_enclosed(timeline, event);
}

void timeline_write(struct export_job *job, struct timeline_writer *writer)
{
	struct timeline timeline = {
		.trace = job->trace,
		.writer = writer,
		.thread = NO_THREAD,
		.states = { job, writer },
	};

	job->selection.fold_leaves = job->selection.nest_in_syscalls = true;
	find_process_names(&timeline);
	export_visit_events(job, ORDER_BY_THREAD, put_event, &timeline);
	end_thread(&timeline);
	map_deinit(&timeline.unannounced);
}
