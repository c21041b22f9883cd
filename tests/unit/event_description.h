// A trace's events as text, so that two traces can be compared whatever their numbering.
#pragma once

#include <inttypes.h>

#include "analysis/selection.h"
#include "base/memory.h"
#include "sample_values.h"
#include "trace/access_text.h"
#include "trace/event_values.h"

static void describe_call(FILE *out, const struct trace *trace, const struct event *event)
{
	const struct trace_function *function = &trace->functions.items[event->function];
	struct kernel_place place = event_kernel_place(event);
	const struct trace_kernel_symbol *parent = trace_find_kernel_symbol(trace, place.parent_ip);
	AUTO_FREE char *values = function->signature ? describe_values(function->signature,
								       event_values(event), false)
						     : NULL;

	fprintf(out, "%s@%s %" PRIx64 " %d%d %" PRIx64 " %" PRIx64 " %s %s", function->name,
		trace->modules.items[function->module].name, function->address, event->in_kernel,
		event->in_progress, place.ip, place.parent_ip, parent ? parent->name : "",
		values ?: "");
	// The format has no way to say 0, nor an earlier time of a call in progress.
	if (event->resumed && !event->in_progress)
		fprintf(out, " after %" PRIu64, event->earlier_ns ?: 1);
}

static void describe_captures(FILE *out, struct captures rest)
{
	for (struct capture capture; captures_next(&rest, &capture);)
		if (capture.slot <= SLOT_WORD_FIELD) {
			fprintf(out, " %d,%d:", capture.slot, capture.state);
			for (uint32_t i = 0; i < capture.size; i++)
				fputc(capture.bytes[i] ?: '=', out);
		}
}

static void describe_syscall(FILE *out, const struct event *event)
{
	const struct syscall *call = event->syscall;

	fprintf(out, "%u/%u = %" PRId64 " %d in all %" PRIu64, call->abi, call->number,
		call->result, call->flags & (SYSCALL_NO_RESULT | SYSCALL_BEGAN_EARLIER),
		event->whole_ns);
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		fprintf(out, " %" PRIx64, call->arguments[i]);
	describe_captures(out, call->captures);
}

static void describe_sample(FILE *out, const struct trace *trace, const struct sample *sample)
{
	fprintf(out, "%s %" PRIx64 " %" PRIu64 " %u %d",
		trace->counters.items[sample->counter].name, sample->ip, sample->period,
		sample->cpu, sample->truncated);
	for (uint32_t i = 0; i < sample->frame_count; i++)
		fprintf(out, " %s %" PRIx64,
			trace->functions.items[sample->frames[i].function].name,
			sample->frames[i].address);
}

static void describe_memory(FILE *out, const struct trace *trace,
			    const struct memory_access *access)
{
	const struct trace_site *site = &trace->sites.items[access->site];
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	access_put_text(&text, access, trace_object_of(trace, access->object),
			trace_field_of(trace, access->field),
			trace->functions.items[site->function].name);
	fprintf(out, "%.*s %u %x %x %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64, (int)text.size,
		(const char *)text.bytes, site->line, access->known, access->facts, access->ip,
		access->address, access->physical, access->target);
}

static void describe_details(FILE *out, const struct trace *trace, const struct event *event)
{
	const struct sched_change *change = event->sched;

	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT) {
		describe_call(out, trace, event);
	} else if (event->type == EVENT_GAP) {
		fprintf(out, "%" PRIu64 " %s", event->gap->lost, event->gap->reason);
	} else if (event->type == EVENT_PROCESS) {
		fprintf(out, "%d %d %s", event->process->what, event->process->status,
			event->process->path ?: "");
	} else if (event->type == EVENT_SYSCALL) {
		describe_syscall(out, event);
	} else if (event->type == EVENT_SCHED) {
		fprintf(out, "%d %d %u %d %s", change->state, change->waker_kind, change->cpu,
			change->waker_tid,
			change->waker_thread == NO_THREAD
				? change->waker_name ?: ""
				: trace->threads.items[change->waker_thread].name);
	} else if (event->type == EVENT_CUSTOM) {
		fputs(event->custom->name, out);
		describe_captures(out, event->custom->fields);
	} else if (event->type == EVENT_MARK) {
		fprintf(out, "%s %d", event->mark->text, event->mark->truncated);
	} else if (event->type == EVENT_SAMPLE) {
		describe_sample(out, trace, event->sample);
	} else if (event_has_access(event)) {
		describe_memory(out, trace, event->memory);
	}
}

// All that readers can learn of the chosen events, with names in place of numbers.
static char *describe_all(struct trace *trace, const struct selection *selection)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, selection, ORDER_BY_TIME, NULL);
	const struct event *events;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t count; (count = stream->next(stream, &events));)
		for (const struct event *event = events; event < events + count; event++) {
			fprintf(out, "@%" PRIu64 " tid %d type %d depth %u %d%d for %" PRIu64 ": ",
				event->time_ns, trace->threads.items[event->thread].tid,
				event->type, event->depth, event->resumed, event->how,
				event->duration_ns);
			describe_details(out, trace, event);
			if (event->type == EVENT_SCHED)
				fprintf(out, " alive until %" PRIu64,
					thread_stream_end_ns(trace, event->thread,
							     selection->window));
			fputc('\n', out);
		}
	fclose(out);
	return text;
}
