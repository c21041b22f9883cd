#include "cut/event_copy.h"

#include "trace/cut_edges.h"
#include "trace/write/kernel_writer.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"

static struct captures with_whole_duration(struct buffer *out, struct captures rest,
					   uint64_t whole_ns)
{
	out->size = 0;
	for (struct capture capture; captures_next(&rest, &capture);)
		if (capture.slot != SLOT_WHOLE_DURATION)
			captures_put(out, capture);
	captures_put(out, (struct capture){ SLOT_WHOLE_DURATION, CAPTURE_WHOLE, sizeof(whole_ns),
					    (const uint8_t *)&whole_ns });
	return (struct captures){ out->bytes, out->size };
}

static void copy_syscall(struct event_copy *copy, const struct event *event)
{
	struct syscall call = *event->syscall;

	if (event->resumed)
		call.flags |= SYSCALL_CUT_AT_START;
	if (event->how == EXIT_UNFINISHED)
		call.flags |= SYSCALL_CUT_AT_END;
	if (event->resumed || event->how == EXIT_UNFINISHED)
		call.captures =
			with_whole_duration(&copy->captures, call.captures, event->whole_ns);
	trace_writer_add_syscall(copy->catalog->writer, copy->thread, event->time_ns,
				 event->duration_ns, &call);
}

static void copy_state(struct event_copy *copy, const struct event *event)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	const struct catalog_copy *catalog = copy->catalog;
	struct sched_change change = *event->sched;

	if (change.waker_thread != NO_THREAD && catalog->threads[change.waker_thread]) {
		change.waker_thread = catalog->threads[change.waker_thread] - 1;
	} else if (change.waker_thread != NO_THREAD) {
		const char *name = catalog->trace->threads.items[change.waker_thread].name;

		change.waker_name = catalog->redacts ? redact_name(&texts, name) : name;
		change.waker_thread = NO_THREAD;
	}
	trace_writer_add_sched(catalog->writer, copy->thread, event->time_ns, &change);
	copy->has_state = true;
	copy->has_earlier_state |= event->resumed;
	copy->state =
		(struct sched_change){ change.state, .cpu = change.cpu, .waker_thread = NO_THREAD };
}

// Frames that a filter hides are left out, so the sample becomes one of their caller.
static void copy_sample(struct event_copy *copy, const struct event *event)
{
	struct sample sample = *event->sample;

	copy->frames.count = 0;
	for (uint32_t i = sample.hidden_frames; i < sample.frame_count; i++)
		VECTOR_PUSH(&copy->frames, sample.frames[i])->function =
			catalog_copy_function(copy->catalog, sample.frames[i].function);
	if (sample.hidden_frames)
		sample.ip = copy->frames.items[0].address;
	sample.frames = copy->frames.items;
	sample.frame_count -= sample.hidden_frames;
	sample.hidden_frames = 0;
	trace_writer_add_sample(copy->catalog->writer, copy->thread, event->time_ns, &sample);
}

static void copy_access(struct event_copy *copy, const struct event *event)
{
	const struct catalog_copy *catalog = copy->catalog;
	struct memory_access access = *event->memory;

	access.site = catalog->sites[access.site] - 1;
	if (access.object != NO_OBJECT)
		access.object = catalog->objects[access.object] - 1;
	if (access.field != NO_FIELD)
		access.field = catalog->fields[access.field] - 1;
	trace_writer_add_memory(catalog->writer, copy->thread, event->time_ns, &access);
}

void event_copy_take(struct event_copy *copy, const struct event *read)
{
	struct trace_writer *writer = copy->catalog->writer;
	struct event event = *read;

	cut_restore_edge(copy->catalog->trace, &event);
	if (copy->catalog->redacts)
		event = redact_event(&copy->redacted, copy->catalog->trace, &event);
	switch ((enum event_type)event.type) {
	case EVENT_ENTER:
	case EVENT_EXIT:
	case EVENT_STALL:
		break;
	case EVENT_GAP:
		trace_writer_add_gap(writer, copy->thread, event.time_ns, event.gap);
		break;
	case EVENT_PROCESS:
		trace_writer_add_process(writer, copy->thread, event.time_ns, event.process);
		break;
	case EVENT_SYSCALL:
		copy_syscall(copy, &event);
		break;
	case EVENT_SCHED:
		copy_state(copy, &event);
		break;
	case EVENT_CUSTOM:
		trace_writer_add_custom(writer, copy->thread, event.time_ns, event.custom);
		break;
	case EVENT_MARK:
		trace_writer_add_mark(writer, copy->thread, event.time_ns, event.mark);
		break;
	case EVENT_SAMPLE:
		copy_sample(copy, &event);
		break;
	case EVENT_MEMORY:
	case EVENT_BRANCH:
		copy_access(copy, &event);
		break;
	}
}

void event_copy_extend_state(struct event_copy *copy, uint64_t to_ns)
{
	if (copy->has_state)
		trace_writer_add_sched(copy->catalog->writer, copy->thread, to_ns, &copy->state);
}

void event_copy_deinit(struct event_copy *copy)
{
	trace_writer_end_kernel_thread(copy->catalog->writer, copy->thread);
	redacted_parts_deinit(&copy->redacted);
	buffer_deinit(&copy->captures);
	VECTOR_DEINIT(&copy->frames);
}
