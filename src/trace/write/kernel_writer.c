#include "trace/write/kernel_writer.h"

#include <string.h>

#include "trace/write/event_ring.h"
#include "trace/write/kernel_call_threads.h"
#include "trace/write/kernel_encoder.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"

static void add_event(struct trace_writer *writer, const struct event *event)
{
	if (writer->listener)
		writer->listener->event(writer->listener, event);
	else
		kernel_encoders_add(writer, event);
}

void trace_writer_add_syscall(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			      uint64_t duration_ns, const struct syscall *call)
{
	add_event(writer, &(struct event){ time_ns, thread, .type = EVENT_SYSCALL,
					   .duration_ns = duration_ns, .syscall = call });
}

void trace_writer_add_sched(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			    const struct sched_change *change)
{
	add_event(writer, &(struct event){ time_ns, thread, .type = EVENT_SCHED, .sched = change });
}

void trace_writer_add_custom(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			     const struct custom_event *custom)
{
	add_event(writer,
		  &(struct event){ time_ns, thread, .type = EVENT_CUSTOM, .custom = custom });
}

void trace_writer_add_mark(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			   const struct mark *mark)
{
	char start[MARK_TEXT_MAX + 1];
	struct mark kept = *mark;

	if (strnlen(mark->text, sizeof(start)) > MARK_TEXT_MAX) {
		memcpy(start, mark->text, MARK_TEXT_MAX);
		start[MARK_TEXT_MAX] = '\0';
		kept = (struct mark){ start, true };
	}
	add_event(writer, &(struct event){ time_ns, thread, .type = EVENT_MARK, .mark = &kept });
}

void trace_writer_add_sample(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			     const struct sample *sample)
{
	struct sample kept = *sample;

	if (kept.frame_count > SAMPLE_FRAMES_MAX) {
		kept.frame_count = SAMPLE_FRAMES_MAX;
		kept.truncated = true;
	}
	add_event(writer,
		  &(struct event){ time_ns, thread, .type = EVENT_SAMPLE, .sample = &kept });
}

void trace_writer_add_memory(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			     const struct memory_access *access)
{
	uint8_t type = access->op == MEMORY_OP_BRANCH ? EVENT_BRANCH : EVENT_MEMORY;

	add_event(writer, &(struct event){ time_ns, thread, .type = type, .memory = access });
}

void trace_writer_note_blocked(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			       const struct syscall *call)
{
	const struct event event = { time_ns, thread, .type = EVENT_SYSCALL, .syscall = call };

	if (writer->listener)
		writer->listener->blocked(writer->listener, &event);
	else if (writer->output.ring)
		event_ring_note_blocked(writer->output.ring, thread, time_ns, call);
}

void trace_writer_end_kernel_thread(struct trace_writer *writer, uint32_t thread)
{
	kernel_encoders_flush_thread(writer, thread);
	kernel_call_threads_release(writer, thread);
}
