// What each format is given. To add one, declare its function here and list it in export.c.
#pragma once

#include "analysis/selection.h"
#include "export/export.h"
#include "export/sink.h"
#include "trace/reader.h"

struct export_job {
	struct trace *trace;
	struct selection selection; // a shallow copy, whose flags a format may set
	struct sink sink;
	uint64_t origin_ns; // added to each time that is written
	struct export_options options;
	struct error *error; // a format's own failure
};

typedef void event_visitor(void *context, const struct event *event);

// Visits the chosen events, each as one record of the output, until writing fails.
void export_visit_events(struct export_job *job, enum event_order order, event_visitor *visit,
			 void *context);

void export_jsonl(struct export_job *job);
void export_perfetto(struct export_job *job);
void export_chrome(struct export_job *job);
void export_folded(struct export_job *job);
void export_pprof(struct export_job *job);
void export_svg(struct export_job *job);
