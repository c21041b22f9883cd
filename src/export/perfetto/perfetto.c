// Perfetto's TrackEvent protobuf.
//
// Each thread is a packet sequence of its own. That gives it a default track and a clock that
// counts from its previous packet, so an event holds neither a track nor a whole timestamp. Names
// are interned per sequence too, in the first packet that uses them. The thread's states are a
// second sequence, since each is written only when it has ended.
#include "base/memory.h"
#include "export/job.h"
#include "export/perfetto/fields.h"
#include "export/perfetto/values.h"
#include "export/protobuf.h"
#include "export/timeline.h"

struct sequence {
	uint32_t id;
	uint64_t previous_ns;
};

struct perfetto {
	struct timeline_writer writer;
	struct export_job *job;
	struct buffer *out;
	uint32_t thread;
	struct sequence calls, states;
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

static uint64_t states_uuid(uint32_t thread)
{
	return UINT64_C(3) << 32 | thread;
}

static size_t begin_packet(struct buffer *out, const struct sequence *sequence,
			   enum perfetto_sequence_flags flags)
{
	size_t packet = protobuf_begin(out, TRACE_PACKET);

	protobuf_put_number(out, PACKET_SEQUENCE_ID, sequence->id);
	protobuf_put_number(out, PACKET_SEQUENCE_FLAGS, flags);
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
	if (job->trace->header.start_realtime_ns)
		put_clock(out, PERFETTO_REALTIME, job->trace->header.start_realtime_ns);
	put_clock(out, PERFETTO_SEQUENCE_CLOCK, 0);
	protobuf_put_number(out, SNAPSHOT_PRIMARY_CLOCK,
			    job->selection.wall_clock ? PERFETTO_REALTIME : PERFETTO_MONOTONIC);
	protobuf_end(out, snapshot);
}

static void put_defaults(struct buffer *out, uint64_t track_uuid)
{
	size_t defaults = protobuf_begin(out, PACKET_DEFAULTS);

	protobuf_put_number(out, DEFAULTS_CLOCK_ID, PERFETTO_SEQUENCE_CLOCK);
	size_t event = protobuf_begin(out, DEFAULTS_TRACK_EVENT);
	protobuf_put_number(out, TRACK_EVENT_TRACK_UUID, track_uuid);
	protobuf_end(out, event);
	protobuf_end(out, defaults);
}

static void put_process_track(struct perfetto *perfetto, int32_t pid, const char *name)
{
	struct buffer *out = perfetto->out;
	size_t packet = begin_packet(out, &perfetto->calls, SEQUENCE_NEEDS_STATE);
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
	size_t packet = begin_packet(out, &perfetto->calls, SEQUENCE_NEEDS_STATE);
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

// Interrupts, idle tasks and unknown threads share their ids, so their tracks are not threads'.
static void put_plain_track(struct perfetto *perfetto, uint32_t index)
{
	struct buffer *out = perfetto->out;
	size_t packet = begin_packet(out, &perfetto->calls, SEQUENCE_NEEDS_STATE);
	size_t track = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_put_number(out, TRACK_UUID, thread_uuid(index));
	protobuf_put_text(out, TRACK_NAME, perfetto->job->trace->threads.items[index].name);
	protobuf_end(out, track);
	protobuf_end(out, packet);
}

static void start_sequence(struct perfetto *perfetto, const struct sequence *sequence,
			   uint64_t track_uuid)
{
	size_t packet = begin_packet(perfetto->out, sequence, SEQUENCE_STATE_CLEARED);

	put_clocks(perfetto->out, perfetto->job);
	put_defaults(perfetto->out, track_uuid);
	protobuf_end(perfetto->out, packet);
}

static void start_track(struct timeline_writer *writer, const struct track *track)
{
	struct perfetto *perfetto = (struct perfetto *)writer;

	perfetto->thread = track->thread;
	perfetto->calls = (struct sequence){ FIRST_SEQUENCE + track->thread };
	start_sequence(perfetto, &perfetto->calls, thread_uuid(track->thread));
	if (!thread_has_own_id(&perfetto->job->trace->threads.items[track->thread])) {
		put_plain_track(perfetto, track->thread);
		return;
	}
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

	if (perfetto->module_sequences[function->module] != perfetto->calls.id)
		intern_text(out, INTERNED_CATEGORY, function->module,
			    trace->modules.items[function->module].name);
	intern_text(out, INTERNED_NAME, index, function->name);
	if (function->file)
		intern_location(out, index, function);
	protobuf_end(out, interned);
	perfetto->module_sequences[function->module] = perfetto->calls.id;
	perfetto->function_sequences[index] = perfetto->calls.id;
}

static void put_name(struct perfetto *perfetto, const struct point *point)
{
	struct buffer *out = perfetto->out;

	if (point->function == NOT_A_CALL) {
		protobuf_put_word(out, TRACK_EVENT_CATEGORY, point->category);
		protobuf_put_text(out, TRACK_EVENT_NAME, point->title);
		return;
	}

	const struct trace_function *function =
		&perfetto->job->trace->functions.items[point->function];

	protobuf_put_number(out, TRACK_EVENT_CATEGORY_IID, interned_id(function->module));
	protobuf_put_number(out, TRACK_EVENT_NAME_IID, interned_id(point->function));
	if (function->file)
		protobuf_put_number(out, TRACK_EVENT_LOCATION_IID, interned_id(point->function));
}

// Returns the packet, which the caller ends.
static size_t begin_timed_packet(struct buffer *out, struct sequence *sequence, uint64_t time_ns)
{
	size_t packet = begin_packet(out, sequence, SEQUENCE_NEEDS_STATE);

	protobuf_put_number(out, PACKET_TIMESTAMP, time_ns - sequence->previous_ns);
	sequence->previous_ns = time_ns;
	return packet;
}

static void put_point(struct timeline_writer *writer, const struct point *point)
{
	static const enum perfetto_event_type types[] = {
		[POINT_BEGIN] = PERFETTO_SLICE_BEGIN,
		[POINT_END] = PERFETTO_SLICE_END,
		[POINT_INSTANT] = PERFETTO_INSTANT,
	};
	struct perfetto *perfetto = (struct perfetto *)writer;
	struct buffer *out = perfetto->out;
	size_t packet = begin_timed_packet(out, &perfetto->calls, point->time_ns);

	if (point->function != NOT_A_CALL &&
	    perfetto->function_sequences[point->function] != perfetto->calls.id)
		intern_function(perfetto, point->function);

	size_t event = protobuf_begin(out, PACKET_TRACK_EVENT);
	protobuf_put_number(out, TRACK_EVENT_TYPE, types[point->phase]);
	if (point->phase != POINT_END)
		put_name(perfetto, point);
	perfetto_put_details(out, &point->details);
	protobuf_end(out, event);
	protobuf_end(out, packet);
}

static void start_states(struct perfetto *perfetto)
{
	struct buffer *out = perfetto->out;
	uint32_t thread_count = (uint32_t)perfetto->job->trace->threads.count;

	perfetto->states = (struct sequence){ perfetto->calls.id + thread_count };
	start_sequence(perfetto, &perfetto->states, states_uuid(perfetto->thread));

	size_t packet = begin_packet(out, &perfetto->states, SEQUENCE_NEEDS_STATE);
	size_t track = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_put_number(out, TRACK_UUID, states_uuid(perfetto->thread));
	protobuf_put_number(out, TRACK_PARENT_UUID, thread_uuid(perfetto->thread));
	protobuf_put_word(out, TRACK_NAME, "state");
	protobuf_end(out, track);
	protobuf_end(out, packet);
}

// The instant is the wake-up, on the waker's track.
static void put_state_event(struct perfetto *perfetto, const struct state_slice *slice,
			    enum perfetto_event_type type)
{
	struct buffer *out = perfetto->out;
	size_t packet =
		begin_timed_packet(out, &perfetto->states,
				   type == PERFETTO_SLICE_END ? slice->end_ns : slice->start_ns);
	size_t event = protobuf_begin(out, PACKET_TRACK_EVENT);

	protobuf_put_number(out, TRACK_EVENT_TYPE, type);
	if (type == PERFETTO_INSTANT) {
		protobuf_put_word(out, TRACK_EVENT_CATEGORY, STATE_CATEGORY);
		protobuf_put_word(out, TRACK_EVENT_NAME, WAKE_UP_TITLE);
		protobuf_put_number(out, TRACK_EVENT_TRACK_UUID, thread_uuid(slice->waker_thread));
		protobuf_put_fixed64(out, TRACK_EVENT_FLOW, slice->flow);
	} else if (type == PERFETTO_SLICE_BEGIN) {
		protobuf_put_word(out, TRACK_EVENT_CATEGORY, STATE_CATEGORY);
		protobuf_put_word(out, TRACK_EVENT_NAME, slice->title);
		perfetto_put_details(out, &slice->details);
		if (slice->flow)
			protobuf_put_fixed64(out, TRACK_EVENT_TERMINATING_FLOW, slice->flow);
	}
	protobuf_end(out, event);
	protobuf_end(out, packet);
}

static void put_state(struct timeline_writer *writer, const struct state_slice *slice)
{
	struct perfetto *perfetto = (struct perfetto *)writer;

	if (slice->is_first)
		start_states(perfetto);
	if (slice->flow)
		put_state_event(perfetto, slice, PERFETTO_INSTANT);
	put_state_event(perfetto, slice, PERFETTO_SLICE_BEGIN);
	put_state_event(perfetto, slice, PERFETTO_SLICE_END);
}

void export_perfetto(struct export_job *job)
{
	struct perfetto perfetto = {
		.writer = { start_track, put_point, put_state },
		.job = job,
		.out = &job->sink.pending,
		.function_sequences = xcalloc(job->trace->functions.count, sizeof(uint32_t)),
		.module_sequences = xcalloc(job->trace->modules.count, sizeof(uint32_t)),
	};

	timeline_write(job, &perfetto.writer);
	free(perfetto.function_sequences);
	free(perfetto.module_sequences);
}
