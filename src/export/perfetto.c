// Perfetto's TrackEvent protobuf.
//
// Each thread is a packet sequence of its own. That gives it a default track and a clock that
// counts from its previous packet, so an event holds neither a track nor a whole timestamp. Names
// are interned per sequence too, in the first packet that uses them.
#include "base/memory.h"
#include "export/job.h"
#include "export/perfetto_fields.h"
#include "export/perfetto_values.h"
#include "export/protobuf.h"
#include "export/timeline.h"

struct perfetto {
	struct timeline_writer writer;
	struct export_job *job;
	struct buffer *out;
	uint32_t sequence;
	uint64_t previous_ns;
	// For each function and module, the last sequence that interned it.
	uint32_t *function_sequences, *module_sequences;
};

// Zero is no valid id, and the tracing service keeps sequence 1 for itself.
#define FIRST_SEQUENCE 2

static uint64_t interned_id(uint32_t index)
{
	return (uint64_t)index + 1;
}

static uint64_t process_uuid(int32_t pid)
{
	return UINT64_C(1) << 32 | (uint32_t)pid;
}

static uint64_t thread_uuid(uint32_t thread)
{
	return UINT64_C(2) << 32 | thread;
}

static size_t begin_packet(struct perfetto *perfetto, enum perfetto_sequence_flags flags)
{
	size_t packet = protobuf_begin(perfetto->out, TRACE_PACKET);

	protobuf_put_number(perfetto->out, PACKET_SEQUENCE_ID, perfetto->sequence);
	protobuf_put_number(perfetto->out, PACKET_SEQUENCE_FLAGS, flags);
	return packet;
}

static void put_clock(struct buffer *out, enum perfetto_clock id, uint64_t time_ns)
{
	size_t clock = protobuf_begin(out, SNAPSHOT_CLOCK);

	protobuf_put_number(out, CLOCK_FIELD_ID, id);
	protobuf_put_number(out, CLOCK_FIELD_TIMESTAMP, time_ns);
	if (id == PERFETTO_SEQUENCE_CLOCK)
		protobuf_put_number(out, CLOCK_FIELD_IS_INCREMENTAL, true);
	protobuf_end(out, clock);
}

// Every snapshot is of the trace's start: Perfetto distrusts a clock whose snapshots go back.
static void put_clocks(struct buffer *out, const struct export_job *job)
{
	size_t snapshot = protobuf_begin(out, PACKET_CLOCK_SNAPSHOT);

	put_clock(out, PERFETTO_MONOTONIC, job->trace->header.start_monotonic_ns);
	put_clock(out, PERFETTO_REALTIME, job->trace->header.start_realtime_ns);
	put_clock(out, PERFETTO_SEQUENCE_CLOCK, 0);
	protobuf_put_number(out, SNAPSHOT_PRIMARY_CLOCK,
			    job->selection.wall_clock ? PERFETTO_REALTIME : PERFETTO_MONOTONIC);
	protobuf_end(out, snapshot);
}

static void put_defaults(struct buffer *out, uint32_t thread)
{
	size_t defaults = protobuf_begin(out, PACKET_DEFAULTS);

	protobuf_put_number(out, DEFAULTS_CLOCK_ID, PERFETTO_SEQUENCE_CLOCK);
	size_t event = protobuf_begin(out, DEFAULTS_TRACK_EVENT);
	protobuf_put_number(out, TRACK_EVENT_TRACK_UUID, thread_uuid(thread));
	protobuf_end(out, event);
	protobuf_end(out, defaults);
}

static void put_process_track(struct perfetto *perfetto, int32_t pid, const char *name)
{
	struct buffer *out = perfetto->out;
	size_t packet = begin_packet(perfetto, SEQUENCE_NEEDS_STATE);
	size_t track = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_put_number(out, TRACK_UUID, process_uuid(pid));
	size_t descriptor = protobuf_begin(out, TRACK_PROCESS);
	protobuf_put_number(out, DESCRIPTOR_PID, (uint64_t)pid);
	protobuf_put_text(out, DESCRIPTOR_PROCESS_NAME, name);
	protobuf_end(out, descriptor);
	protobuf_end(out, track);
	protobuf_end(out, packet);
}

static void put_thread_track(struct perfetto *perfetto, uint32_t index)
{
	const struct trace_thread *thread = &perfetto->job->trace->threads.items[index];
	struct buffer *out = perfetto->out;
	size_t packet = begin_packet(perfetto, SEQUENCE_NEEDS_STATE);
	size_t track = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_put_number(out, TRACK_UUID, thread_uuid(index));
	protobuf_put_number(out, TRACK_PARENT_UUID, process_uuid(thread->pid));
	size_t descriptor = protobuf_begin(out, TRACK_THREAD);
	protobuf_put_number(out, DESCRIPTOR_PID, (uint64_t)thread->pid);
	protobuf_put_number(out, DESCRIPTOR_TID, (uint64_t)thread->tid);
	protobuf_put_text(out, DESCRIPTOR_THREAD_NAME, thread->name);
	protobuf_end(out, descriptor);
	protobuf_end(out, track);
	protobuf_end(out, packet);
}

static void start_track(struct timeline_writer *writer, const struct track *track)
{
	struct perfetto *perfetto = (struct perfetto *)writer;

	perfetto->sequence = FIRST_SEQUENCE + track->thread;
	perfetto->previous_ns = 0;

	size_t packet = begin_packet(perfetto, SEQUENCE_STATE_CLEARED);
	put_clocks(perfetto->out, perfetto->job);
	put_defaults(perfetto->out, track->thread);
	protobuf_end(perfetto->out, packet);

	if (track->first_of_process)
		put_process_track(perfetto, perfetto->job->trace->threads.items[track->thread].pid,
				  track->process_name);
	put_thread_track(perfetto, track->thread);
}

static void intern_text(struct buffer *out, uint32_t table, uint32_t index, const char *text)
{
	size_t entry = protobuf_begin(out, table);

	protobuf_put_number(out, ENTRY_IID, interned_id(index));
	protobuf_put_text(out, ENTRY_TEXT, text);
	protobuf_end(out, entry);
}

static void intern_location(struct buffer *out, uint32_t index,
			    const struct trace_function *function)
{
	size_t entry = protobuf_begin(out, INTERNED_LOCATION);

	protobuf_put_number(out, ENTRY_IID, interned_id(index));
	protobuf_put_text(out, ENTRY_TEXT, function->file);
	protobuf_put_text(out, ENTRY_FUNCTION_NAME, function->name);
	if (function->line)
		protobuf_put_number(out, ENTRY_LINE, function->line);
	protobuf_end(out, entry);
}

static void intern_function(struct perfetto *perfetto, uint32_t index)
{
	const struct trace *trace = perfetto->job->trace;
	const struct trace_function *function = &trace->functions.items[index];
	struct buffer *out = perfetto->out;
	size_t interned = protobuf_begin(out, PACKET_INTERNED_DATA);

	if (perfetto->module_sequences[function->module] != perfetto->sequence)
		intern_text(out, INTERNED_CATEGORY, function->module,
			    trace->modules.items[function->module].name);
	intern_text(out, INTERNED_NAME, index, function->name);
	if (function->file)
		intern_location(out, index, function);
	protobuf_end(out, interned);
	perfetto->module_sequences[function->module] = perfetto->sequence;
	perfetto->function_sequences[index] = perfetto->sequence;
}

static void put_name(struct perfetto *perfetto, const struct mark *mark)
{
	struct buffer *out = perfetto->out;

	if (mark->function == NOT_A_CALL) {
		protobuf_put_word(out, TRACK_EVENT_CATEGORY, TIMELINE_OWN_CATEGORY);
		protobuf_put_word(out, TRACK_EVENT_NAME, mark->title);
		return;
	}

	const struct trace_function *function =
		&perfetto->job->trace->functions.items[mark->function];

	protobuf_put_number(out, TRACK_EVENT_CATEGORY_IID, interned_id(function->module));
	protobuf_put_number(out, TRACK_EVENT_NAME_IID, interned_id(mark->function));
	if (function->file)
		protobuf_put_number(out, TRACK_EVENT_LOCATION_IID, interned_id(mark->function));
}

static void put_annotation(struct buffer *out, const struct detail *detail,
			   const struct call_values *call)
{
	if (detail->kind == DETAIL_UNKNOWN ||
	    (detail->kind == DETAIL_ARGUMENTS && call->signature->count == FIRST_ARGUMENT_FIELD))
		return;

	size_t annotation = protobuf_begin(out, TRACK_EVENT_ANNOTATION);

	protobuf_put_word(out, ANNOTATION_NAME, detail->key);
	if (detail->kind == DETAIL_TRUE)
		protobuf_put_number(out, ANNOTATION_BOOL, true);
	else if (detail->kind == DETAIL_NUMBER)
		protobuf_put_number(out, ANNOTATION_UINT, detail->number);
	else if (detail->kind == DETAIL_WORD)
		protobuf_put_word(out, ANNOTATION_STRING, detail->text);
	else if (detail->kind == DETAIL_TEXT)
		protobuf_put_text(out, ANNOTATION_STRING, detail->text);
	else if (detail->kind == DETAIL_RESULT)
		perfetto_put_result(out, call);
	else
		perfetto_put_arguments(out, call, detail->kind == DETAIL_ARGUMENT_MARKS);
	protobuf_end(out, annotation);
}

static void put_mark(struct timeline_writer *writer, const struct mark *mark)
{
	static const enum perfetto_event_type types[] = {
		[MARK_BEGIN] = PERFETTO_SLICE_BEGIN,
		[MARK_END] = PERFETTO_SLICE_END,
		[MARK_INSTANT] = PERFETTO_INSTANT,
	};
	struct perfetto *perfetto = (struct perfetto *)writer;
	struct buffer *out = perfetto->out;
	size_t packet = begin_packet(perfetto, SEQUENCE_NEEDS_STATE);

	protobuf_put_number(out, PACKET_TIMESTAMP, mark->time_ns - perfetto->previous_ns);
	perfetto->previous_ns = mark->time_ns;
	if (mark->function != NOT_A_CALL &&
	    perfetto->function_sequences[mark->function] != perfetto->sequence)
		intern_function(perfetto, mark->function);

	size_t event = protobuf_begin(out, PACKET_TRACK_EVENT);
	protobuf_put_number(out, TRACK_EVENT_TYPE, types[mark->phase]);
	if (mark->phase != MARK_END)
		put_name(perfetto, mark);
	for (size_t i = 0; i < mark->details.count; i++)
		put_annotation(out, &mark->details.items[i], &mark->details.call);
	protobuf_end(out, event);
	protobuf_end(out, packet);
}

void export_perfetto(struct export_job *job)
{
	struct perfetto perfetto = {
		.writer = { start_track, put_mark },
		.job = job,
		.out = &job->sink.pending,
		.function_sequences = xcalloc(job->trace->functions.count, sizeof(uint32_t)),
		.module_sequences = xcalloc(job->trace->modules.count, sizeof(uint32_t)),
	};

	timeline_write(job, &perfetto.writer);
	free(perfetto.function_sequences);
	free(perfetto.module_sequences);
}
