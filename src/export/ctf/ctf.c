#include "export/ctf/ctf.h"

#include "export/ctf/call_records.h"
#include "export/ctf/kernel_trace.h"
#include "export/ctf/symbols.h"

struct ctf {
	const struct trace *trace;
	struct ctf_kernel_trace kernel;
	// One stream with no CPU holds every thread's calls, so those of equal times keep their
	// order.
	struct ctf_output user;
	struct ctf_output *counts_losses; // only one of the two, so that they add up
	struct ctf_symbols symbols;
	struct ctf_record record;
};

static void ctf_deinit(struct ctf *ctf)
{
	ctf_kernel_trace_deinit(&ctf->kernel);
	ctf_output_deinit(&ctf->user);
	ctf_symbols_deinit(&ctf->symbols);
	ctf_record_deinit(&ctf->record);
}

// False if the event belongs to the kernel trace alone.
static bool make_user_record(struct ctf *ctf, const struct event *event)
{
	struct ctf_record *record = &ctf->record;

	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_EXIT:
		if (event->in_kernel)
			return false;
		ctf_put_number(record, "addr", CTF_HEX,
			       ctf_symbols_address(&ctf->symbols, event->function));
		if (trace_function_is_kernel(ctf->trace, event->function))
			ctf_put_number(record, "weft_kernel", CTF_FLAG, true);
		ctf_put_call(record, ctf->trace, event);
		ctf_record_name(record, "lttng_ust_cyg_profile:",
				event->type == EVENT_ENTER ? "func_entry" : "func_exit");
		return true;
	case EVENT_MARK:
		ctf_put_text(record, "msg", event->mark->text);
		ctf_put_mark(record, "msg", event->mark->truncated ? "truncated" : NULL);
		ctf_record_name(record, "lttng_ust_tracef:event", "");
		return true;
	case EVENT_SAMPLE:
		ctf_put_sample(record, ctf->trace, event->sample);
		ctf_record_name(record, "weft:sample", "");
		return true;
	case EVENT_MEMORY:
	case EVENT_BRANCH:
		ctf_put_access(record, ctf->trace, event);
		ctf_record_name(record, "weft:", event->type == EVENT_MEMORY ? "memory" : "branch");
		return true;
	case EVENT_STALL:
		ctf_put_number(record, "duration_ns", CTF_UNSIGNED, event->duration_ns);
		ctf_record_name(record, "weft:stall", "");
		return true;
	default:
		return false;
	}
}

static struct ctf_place place_of(const struct ctf *ctf, const struct event *event)
{
	struct ctf_place place = ctf_tasks_place(&ctf->kernel.tasks, event->thread, event->time_ns);

	place.cpu = CTF_NO_CPU;
	return place;
}

static void put_gap(struct ctf *ctf, struct ctf_output *output, const struct event *event)
{
	const struct gap *gap = event->gap;
	struct ctf_place place = place_of(ctf, event);

	if (gap->lost != LOST_UNKNOWN)
		ctf_put_number(&ctf->record, "lost", CTF_UNSIGNED, gap->lost);
	if (gap->reason)
		ctf_put_text(&ctf->record, "reason", gap->reason);
	ctf_record_name(&ctf->record, "weft:gap", "");
	if (output == ctf->counts_losses)
		ctf_output_put_loss(output, &place, &ctf->record, gap->lost);
	else
		ctf_output_put(output, &place, &ctf->record);
}

static void put_event(struct ctf *ctf, const struct event *event)
{
	ctf_kernel_trace_add(&ctf->kernel, event);
	if (event->type == EVENT_GAP) {
		put_gap(ctf, &ctf->user, event);
		put_gap(ctf, &ctf->kernel.output, event);
	} else if (make_user_record(ctf, event)) {
		struct ctf_place place = place_of(ctf, event);

		ctf_output_put(&ctf->user, &place, &ctf->record);
	}
}

struct error *export_ctf(struct trace *trace, const struct selection *selection,
			 struct private_folder *folder)
{
	CLEANUP(ctf_deinit) struct ctf ctf = { .trace = trace };
	uint64_t origin_ns = selection_time_origin(selection, trace);

	ctf_kernel_trace_init(&ctf.kernel, trace, selection->window, folder);
	ctf_output_init(&ctf.user, folder, CTF_UST);
	ctf_symbols_init(&ctf.symbols, trace);
	// The table has a line for each user function.
	ctf.counts_losses = ctf.symbols.table.size ? &ctf.user : &ctf.kernel.output;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, selection, ORDER_BY_TIME, "exporting");
	const struct event *events;
	size_t count;

	while (!ctf.user.error && !ctf.kernel.output.error &&
	       (count = stream->next(stream, &events))) {
		for (size_t i = 0; i < count; i++)
			put_event(&ctf, &events[i]);
	}
	ctf_kernel_trace_end(&ctf.kernel);
	TRY(ctf_append(folder, "symbols.txt", ctf.symbols.table));
	TRY(ctf_output_finish(&ctf.user, &trace->header, origin_ns));
	return ctf_output_finish(&ctf.kernel.output, &trace->header, origin_ns);
}
