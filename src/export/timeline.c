#include "export/timeline.h"

#include "base/map.h"

#define NO_THREAD UINT32_MAX
#define STALL_TITLE "[stall]"

struct timeline {
	const struct trace *trace;
	struct timeline_writer *writer;
	struct map unannounced; // from a pid that has no track yet to the thread that names it
	uint32_t thread;
	bool stalled;
	uint64_t stall_end_ns;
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

	if (namesake) {
		track.first_of_process = true;
		track.process_name = threads[*namesake].name;
		map_remove(&timeline->unannounced, pid);
	}
	timeline->thread = thread;
	timeline->writer->start_track(timeline->writer, &track);
}

// A stall's slice ends no later than the thread's next event, so that slices always nest.
static void end_stall(struct timeline *timeline, uint64_t latest_ns)
{
	if (!timeline->stalled)
		return;

	struct mark mark = {
		.phase = MARK_END,
		.time_ns = timeline->stall_end_ns < latest_ns ? timeline->stall_end_ns : latest_ns,
		.function = NOT_A_CALL,
		.title = STALL_TITLE,
	};
	timeline->stalled = false;
	timeline->writer->put_mark(timeline->writer, &mark);
}

static void describe(struct mark *mark, const struct trace *trace, const struct event *event)
{
	static const char *const process_titles[] = {
		[PROCESS_FORK] = "[fork]",
		[PROCESS_EXEC] = "[exec]",
		[PROCESS_SIGNAL] = "[signal]",
		[PROCESS_EXIT] = "[exit]",
	};

	mark->phase = MARK_INSTANT;
	mark->time_ns = event->time_ns;
	mark->function = NOT_A_CALL;
	mark->title = NULL;
	mark->details.count = 0;
	details_add_brief(&mark->details, trace, event);
	switch ((enum event_type)event->type) {
	default:
		break;
	case EVENT_ENTER:
	case EVENT_EXIT:
		mark->phase = event->type == EVENT_ENTER ? MARK_BEGIN : MARK_END;
		mark->function = event->function;
		break;
	case EVENT_STALL:
		mark->phase = MARK_BEGIN;
		mark->title = STALL_TITLE;
		break;
	case EVENT_GAP:
		mark->title = "[gap]";
		break;
	case EVENT_PROCESS:
		mark->title = process_titles[event->process->what];
		break;
	}
}

// A call of no length is an instant: viewers would hide its slice, or pair its two ends wrongly.
static void put_leaf(struct timeline *timeline, const struct event *leaf)
{
	struct event half = *leaf;
	struct mark mark;

	half.type = EVENT_ENTER;
	describe(&mark, timeline->trace, &half);
	half.type = EVENT_EXIT;
	half.time_ns += leaf->duration_ns;
	if (leaf->duration_ns) {
		timeline->writer->put_mark(timeline->writer, &mark);
		describe(&mark, timeline->trace, &half);
	} else {
		mark.phase = MARK_INSTANT;
		details_add_brief(&mark.details, timeline->trace, &half);
	}
	timeline->writer->put_mark(timeline->writer, &mark);
}

static void put_event(void *context, const struct event *event)
{
	struct timeline *timeline = context;
	struct mark mark;

	if (event->thread != timeline->thread) {
		end_stall(timeline, UINT64_MAX);
		start_track(timeline, event->thread);
	}
	end_stall(timeline, event->time_ns);
	if (event->type == EVENT_LEAF) {
		put_leaf(timeline, event);
		return;
	}
	describe(&mark, timeline->trace, event);
	timeline->writer->put_mark(timeline->writer, &mark);
	if (event->type == EVENT_STALL) {
		timeline->stalled = true;
		if (__builtin_add_overflow(event->time_ns, event->duration_ns,
					   &timeline->stall_end_ns))
			timeline->stall_end_ns = UINT64_MAX;
	}
}

void timeline_write(struct export_job *job, struct timeline_writer *writer)
{
	struct timeline timeline = { .trace = job->trace, .writer = writer, .thread = NO_THREAD };

	job->selection.fold_leaves = true;
	find_process_names(&timeline);
	export_visit_events(job, ORDER_BY_THREAD, put_event, &timeline);
	end_stall(&timeline, UINT64_MAX);
	map_deinit(&timeline.unannounced);
}
