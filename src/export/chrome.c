// Chrome's Trace Event format: one JSON object, whose `traceEvents` are written one a line.
#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "export/job.h"
#include "export/json.h"
#include "export/timeline.h"

// The format has no tracks but threads, so states go on one whose id is beyond any real one.
#define STATE_TID_OFFSET INT64_C(1000000000)
// Likewise for threads with no id of their own. The thread's number is added.
#define SPARE_TID_OFFSET INT64_C(500000000)

struct chrome {
	struct timeline_writer writer;
	struct export_job *job;
	struct json_labels labels;
	struct labels threads, state_threads; // as `labels.threads`
	uint32_t thread;
	const struct label *track; // of the next events
	bool has_events;
};

static void start_event(struct chrome *chrome, const char *phase)
{
	struct sink *sink = &chrome->job->sink;

	if (chrome->has_events)
		sink_text(sink, ",");
	chrome->has_events = true;
	sink_text(sink, "\n{\"ph\":");
	sink_text(sink, phase);
	sink_bytes(sink, chrome->track->text, chrome->track->size);
}

static void put_metadata(struct chrome *chrome, const char *what, const char *name)
{
	struct sink *sink = &chrome->job->sink;

	if (!name)
		return;
	start_event(chrome, "\"M\"");
	sink_text(sink, ",\"name\":");
	json_put_text(sink, what);
	sink_text(sink, ",\"args\":{\"name\":");
	json_put_text(sink, name);
	sink_text(sink, "}}");
}

static void start_track(struct timeline_writer *writer, const struct track *track)
{
	struct chrome *chrome = (struct chrome *)writer;

	chrome->thread = track->thread;
	chrome->track = &chrome->threads.list.items[track->thread];
	if (track->first_of_process)
		put_metadata(chrome, "process_name", track->process_name);
	put_metadata(chrome, "thread_name", chrome->job->trace->threads.items[track->thread].name);
}

// In integers, because a double cannot hold the nanoseconds of a wall-clock time.
static void put_microseconds(struct sink *sink, uint64_t ns)
{
	const char fraction[] = { '.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
				  (char)('0' + ns % 10) };

	sink_decimal(sink, ns / NS_PER_US);
	sink_bytes(sink, fraction, sizeof(fraction));
}

static void put_name(struct chrome *chrome, const struct point *point)
{
	struct sink *sink = &chrome->job->sink;

	sink_text(sink, ",\"name\":");
	if (point->function == NOT_A_CALL) {
		json_put_text(sink, point->title);
		sink_text(sink, ",\"cat\":\"");
		sink_text(sink, point->category);
		sink_text(sink, "\"");
		return;
	}
	sink_label(sink, &chrome->labels.functions, point->function);
	sink_text(sink, ",\"cat\":");
	sink_label(sink, &chrome->labels.modules,
		   chrome->job->trace->functions.items[point->function].module);
}

static void put_point(struct timeline_writer *writer, const struct point *point)
{
	static const char *const phases[] = {
		[POINT_BEGIN] = "\"B\"",
		[POINT_END] = "\"E\"",
		[POINT_INSTANT] = "\"i\",\"s\":\"t\"",
	};
	struct chrome *chrome = (struct chrome *)writer;
	struct sink *sink = &chrome->job->sink;

	start_event(chrome, phases[point->phase]);
	sink_text(sink, ",\"ts\":");
	put_microseconds(sink, chrome->job->origin_ns + point->time_ns);
	put_name(chrome, point);
	if (point->details.count) {
		sink_text(sink, ",\"args\":{");
		json_put_details(sink, &point->details);
		sink_text(sink, "}");
	}
	sink_text(sink, "}");
}

static void put_flow_end(struct chrome *chrome, const char *phase, const struct state_slice *slice)
{
	struct sink *sink = &chrome->job->sink;

	start_event(chrome, phase);
	sink_text(sink, ",\"ts\":");
	put_microseconds(sink, chrome->job->origin_ns + slice->start_ns);
	sink_text(sink, ",\"name\":\"" WAKE_UP_TITLE "\",\"cat\":\"" STATE_CATEGORY "\",\"id\":");
	sink_decimal(sink, slice->flow);
	sink_text(sink, "}");
}

static void put_state(struct timeline_writer *writer, const struct state_slice *slice)
{
	struct chrome *chrome = (struct chrome *)writer;
	const struct label *threads = chrome->threads.list.items;
	struct point point = { POINT_BEGIN,  slice->start_ns, NOT_A_CALL,
			       slice->title, STATE_CATEGORY,  slice->details };

	if (slice->flow) {
		chrome->track = &threads[slice->waker_thread];
		put_flow_end(chrome, "\"s\"", slice);
	}
	chrome->track = &chrome->state_threads.list.items[chrome->thread];
	if (slice->is_first) {
		const struct trace_thread *thread =
			&chrome->job->trace->threads.items[chrome->thread];
		AUTO_FREE char *name = xasprintf("state of %s/%d", thread->name, thread->tid);

		put_metadata(chrome, "thread_name", name);
	}
	put_point(writer, &point);
	if (slice->flow)
		put_flow_end(chrome, "\"f\",\"bp\":\"e\"", slice);
	point.phase = POINT_END;
	point.time_ns = slice->end_ns;
	point.details.count = 0;
	put_point(writer, &point);
	chrome->track = &threads[chrome->thread];
}

static void label_tracks(struct labels *labels, const struct trace *trace, int64_t tid_offset)
{
	VECTOR_FOR_EACH(thread, &trace->threads) {
		int64_t tid = !thread_has_own_id(thread)
				      ? SPARE_TID_OFFSET + (thread - trace->threads.items)
				      : thread->tid;

		labels_add(labels, xasprintf(",\"pid\":%d,\"tid\":%" PRId64, thread->pid,
					     tid_offset + tid));
	}
}

void export_chrome(struct export_job *job)
{
	struct chrome chrome = { .writer = { start_track, put_point, put_state }, .job = job };
	struct sink *sink = &job->sink;

	json_labels_init(&chrome.labels, job->trace);
	label_tracks(&chrome.threads, job->trace, 0);
	label_tracks(&chrome.state_threads, job->trace, STATE_TID_OFFSET);
	sink_text(sink, "{\"traceEvents\":[");
	timeline_write(job, &chrome.writer);
	sink_text(sink, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"command\":");
	json_put_text(sink, job->trace->header.command);
	sink_text(sink, ",\"weft_version\":");
	json_put_text(sink, job->trace->header.weft_version);
	sink_text(sink, ",\"damage\":");
	json_put_text(sink, job->trace->damage);
	sink_text(sink, "}}\n");
	json_labels_deinit(&chrome.labels);
	labels_deinit(&chrome.threads);
	labels_deinit(&chrome.state_threads);
}
