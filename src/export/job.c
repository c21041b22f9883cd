#include "export/job.h"

#include <unistd.h>

void export_visit_events(struct export_job *job, enum event_order order, event_visitor *visit,
			 void *context)
{
	// A progress line would land in the middle of output that goes to the same terminal.
	const char *progress_label = isatty(job->sink.fd) ? NULL : "exporting";
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(job->trace, &job->selection, order, progress_label);
	const struct event *events;
	size_t count;

	while (!job->sink.errnum && (count = stream->next(stream, &events))) {
		for (size_t i = 0; i < count; i++) {
			visit(context, &events[i]);
			sink_end_record(&job->sink);
		}
	}
}
