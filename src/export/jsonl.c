// One JSON object a line, for each event in time order.
#include "export/job.h"
#include "export/json.h"

struct jsonl {
	struct export_job *job;
	struct json_labels labels;
};

static const char *const type_names[] = {
	[EVENT_ENTER] = "enter",   [EVENT_EXIT] = "exit",       [EVENT_STALL] = "stall",
	[EVENT_GAP] = "gap",       [EVENT_PROCESS] = "process", [EVENT_SYSCALL] = "syscall",
	[EVENT_SCHED] = "sched",   [EVENT_CUSTOM] = "custom",   [EVENT_MARK] = "mark",
	[EVENT_SAMPLE] = "sample", [EVENT_MEMORY] = "memory",   [EVENT_BRANCH] = "branch",
};

static void put_function(struct jsonl *jsonl, uint32_t function)
{
	struct sink *sink = &jsonl->job->sink;

	sink_text(sink, ",\"name\":");
	sink_label(sink, &jsonl->labels.functions, function);
	sink_text(sink, ",\"module\":");
	sink_label(sink, &jsonl->labels.modules,
		   jsonl->job->trace->functions.items[function].module);
}

static void put_name(struct sink *sink, const char *name)
{
	sink_text(sink, ",\"name\":");
	json_put_text(sink, name);
}

static void put_event(void *context, const struct event *event)
{
	struct jsonl *jsonl = context;
	struct sink *sink = &jsonl->job->sink;
	const struct trace_thread *thread = &jsonl->job->trace->threads.items[event->thread];
	struct details details;

	sink_text(sink, "{\"type\":\"");
	sink_text(sink, type_names[event->type]);
	sink_text(sink, "\",\"time_ns\":");
	sink_decimal(sink, jsonl->job->origin_ns + event->time_ns);
	sink_label(sink, &jsonl->labels.threads, event->thread);
	if (thread_is_interrupt(thread)) {
		sink_text(sink, ",\"context\":");
		json_put_text(sink, thread->name);
	}
	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT)
		put_function(jsonl, event->function);
	else if (event->type == EVENT_SYSCALL)
		put_name(sink, syscall_name(event->syscall).text);
	else if (event->type == EVENT_CUSTOM)
		put_name(sink, event->custom->name);
	details.count = 0;
	details_add(&details, jsonl->job->trace, event);
	if (details.count) {
		sink_text(sink, ",");
		json_put_details(sink, &details);
	}
	sink_text(sink, "}\n");
}

void export_jsonl(struct export_job *job)
{
	struct jsonl jsonl = { .job = job };

	json_labels_init(&jsonl.labels, job->trace);
	export_visit_events(job, ORDER_BY_TIME, put_event, &jsonl);
	json_labels_deinit(&jsonl.labels);
}
