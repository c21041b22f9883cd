// Chrome's Trace Event format: one JSON object, whose `traceEvents` are written one a line.
#include "base/units.h"
#include "export/job.h"
#include "export/json.h"
#include "export/timeline.h"

struct chrome {
	struct timeline_writer writer;
	struct export_job *job;
	struct json_labels labels;
	uint32_t thread;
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
	sink_label(sink, &chrome->labels.threads, chrome->thread);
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

static void put_name(struct chrome *chrome, const struct mark *mark)
{
	struct sink *sink = &chrome->job->sink;

	sink_text(sink, ",\"name\":");
	if (mark->function == NOT_A_CALL) {
		json_put_text(sink, mark->title);
		sink_text(sink, ",\"cat\":\"" TIMELINE_OWN_CATEGORY "\"");
		return;
	}
	sink_label(sink, &chrome->labels.functions, mark->function);
	sink_text(sink, ",\"cat\":");
	sink_label(sink, &chrome->labels.modules,
		   chrome->job->trace->functions.items[mark->function].module);
}

static void put_mark(struct timeline_writer *writer, const struct mark *mark)
{
	static const char *const phases[] = {
		[MARK_BEGIN] = "\"B\"",
		[MARK_END] = "\"E\"",
		[MARK_INSTANT] = "\"i\",\"s\":\"t\"",
	};
	struct chrome *chrome = (struct chrome *)writer;
	struct sink *sink = &chrome->job->sink;

	start_event(chrome, phases[mark->phase]);
	sink_text(sink, ",\"ts\":");
	put_microseconds(sink, chrome->job->origin_ns + mark->time_ns);
	put_name(chrome, mark);
	if (mark->details.count) {
		sink_text(sink, ",\"args\":{");
		json_put_details(sink, &mark->details);
		sink_text(sink, "}");
	}
	sink_text(sink, "}");
}

void export_chrome(struct export_job *job)
{
	struct chrome chrome = { .writer = { start_track, put_mark }, .job = job };
	struct sink *sink = &job->sink;

	json_labels_init(&chrome.labels, job->trace);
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
}
