#include "perf/spe_stream.h"

#include "memory/spe/access.h"
#include "perf/session_state.h"
#include "trace/write/sample_writer.h"

// Counters of 12 or 16 bits stop there.
enum {
	SHORT_LATENCY_MAX = 0xfff,
	LONG_LATENCY_MAX = 0xffff,
};

static void add_tally(struct perf_spe_stream *stream, const char *name, uint64_t *amount)
{
	trace_writer_add_tally(stream->session->setup.writer, name, *amount);
	*amount = 0;
}

// What a CPU's buffer lost may have been any thread's, so the gap is that of its unknown one.
static void add_gap(struct perf_spe_stream *stream, uint64_t lost, const char *reason)
{
	struct perf_session *session = stream->session;
	const struct perf_host *host = &session->setup.host;
	struct pt_task ids = perf_task_ids(-1, stream->setup.tid > 0 ? stream->setup.tid : -1,
					   (uint32_t)stream->setup.cpu);
	struct perf_task *task = perf_tasks_meet(&session->tasks, ids, stream->last_ns);

	host->add_gap(host->context, session_thread(session, task), stream->last_ns,
		      &(struct gap){ lost, reason });
}

static void account(struct perf_spe_stream *stream)
{
	struct spe_mishaps *mishaps = &stream->queue.mishaps;
	struct spe_counts *counts = &stream->queue.decoder.counts;

	if (mishaps->truncations)
		add_gap(stream, LOST_UNKNOWN, "SPE's buffer was full");
	else if (counts->partial_records)
		add_gap(stream, counts->partial_records, "SPE's records were cut short");
	if (mishaps->collisions)
		add_gap(stream, LOST_UNKNOWN,
			"SPE dropped samples that collided; a longer period avoids that");
	add_tally(stream, "spe.records", &stream->records);
	add_tally(stream, "spe.other_operations", &stream->other_operations);
	add_tally(stream, "spe.saturated_latencies", &stream->saturated_latencies);
	add_tally(stream, "spe.unknown_packets", &counts->unknown_packets);
	add_tally(stream, "spe.partial_records", &counts->partial_records);
	add_tally(stream, "spe.truncations", &mishaps->truncations);
	add_tally(stream, "spe.collisions", &mishaps->collisions);
	if (mishaps->repeated_records)
		add_tally(stream, "spe.repeated_records", &mishaps->repeated_records);
}

uint64_t perf_tick_clock_ns(const struct perf_tick_clock *clock, uint64_t ticks)
{
	if (clock->is_short) {
		uint64_t since = (ticks - clock->cycles) & clock->mask;

		// The kernel moves `cycles` on, so bytes that waited in a ring may lie before it.
		ticks = clock->cycles + since - (since > clock->mask / 2 ? clock->mask + 1 : 0);
	}
	return clock->scale.multiplier ? tick_scale_ns(&clock->scale, ticks) : ticks;
}

static uint64_t time_of(const struct perf_spe_stream *stream)
{
	const struct perf_session *session = stream->session;
	const struct perf_host *host = &session->setup.host;

	if (!stream->queue.ticks && !spe_has(stream->record, SPE_TIMESTAMP))
		return stream->setup.refill ? SPE_LAST_NS : session->totals.end_ns;
	return host->time_of(host->context,
			     perf_tick_clock_ns(&session->spe.clock, stream->queue.ticks));
}

bool spe_stream_step(struct perf_spe_stream *stream)
{
	struct spe_queue *queue = &stream->queue;
	const struct perf_spe_setup *setup = &stream->setup;

	for (stream->record = NULL; !stream->record;) {
		while (!queue->first)
			if (!setup->refill || !setup->refill(setup->context, stream))
				return false;
		stream->record = spe_queue_next(queue);
		if (!stream->record)
			account(stream);
	}
	if (queue->mishaps.holes)
		add_gap(stream, LOST_UNKNOWN, "a part of SPE's buffer is not in the recording");
	queue->mishaps.holes = 0;
	stream->time_ns = time_of(stream);
	return true;
}

// The thread id in its context packet, or -1. While a guest runs, the host's is that of EL2.
static int32_t context_of(const struct spe_record *record)
{
	enum spe_kind kind = spe_has(record, SPE_CONTEXT_EL2) ? SPE_CONTEXT_EL2 : SPE_CONTEXT_EL1;

	if (!spe_has(record, kind) || record->payloads[kind] > INT32_MAX)
		return -1;
	// 0 is the idle task, which runs no user's code.
	if (!record->payloads[kind] && spe_has(record, SPE_PC) &&
	    !spe_exception_level(record->payloads[SPE_PC]))
		return -1;
	return (int32_t)record->payloads[kind];
}

static struct pt_task scheduled_task(const struct perf_spe_stream *stream)
{
	if (stream->setup.tid > 0)
		return (struct pt_task){ -1, stream->setup.tid };
	if (!spe_has(stream->record, SPE_TIMESTAMP))
		return NOBODY;
	return perf_schedule_find(&stream->session->schedule, (uint32_t)stream->setup.cpu,
				  stream->time_ns, PT_MOMENT_RUNNING);
}

static bool is_last_task(const struct perf_spe_stream *stream, int32_t tid, uint64_t time_ns)
{
	const struct perf_task *last = stream->last_task;

	return tid > 0 && last && last->ids.tid == tid && !last->has_exited &&
	       last->born_ns <= time_ns;
}

// A context is an id of the first pid namespace, and so may be none that the records know.
static struct perf_task *task_of(const struct perf_spe_stream *stream, uint64_t time_ns)
{
	struct perf_tasks *tasks = &stream->session->tasks;
	int32_t tid = stream->setup.ignores_context ? -1 : context_of(stream->record);

	if (is_last_task(stream, tid, time_ns))
		return stream->last_task;

	struct perf_task *task =
		tid > 0 ? perf_tasks_find(tasks, (struct pt_task){ -1, tid }, time_ns) : NULL;

	if (task)
		return task;

	struct pt_task ids = tid == 0 ? NOBODY : scheduled_task(stream);

	if (is_last_task(stream, ids.tid, time_ns))
		return stream->last_task;
	if (ids.tid == -1)
		ids = perf_task_ids(-1, tid, (uint32_t)stream->setup.cpu);
	return perf_tasks_meet(tasks, ids, time_ns);
}

void spe_stream_write(struct perf_spe_stream *stream)
{
	struct perf_session *session = stream->session;
	uint64_t time_ns =
		stream->time_ns == SPE_LAST_NS ? session->totals.end_ns : stream->time_ns;
	struct memory_access access;

	stream->records++;
	stream->last_ns = time_ns;
	if (!spe_access(stream->record, stream->sources, &access)) {
		stream->other_operations++;
		return;
	}

	struct perf_task *task = task_of(stream, time_ns);

	access.cpu = stream->setup.cpu < 0 ? NO_CPU : (uint32_t)stream->setup.cpu;
	access.sampler = stream->setup.sampler;
	stream->last_task = task;
	stream->saturated_latencies +=
		access.latency == SHORT_LATENCY_MAX || access.latency == LONG_LATENCY_MAX;
	session->caveats[CAVEAT_UNTIMED_ACCESS] += !spe_has(stream->record, SPE_TIMESTAMP);
	session_write_access(session, task, 0, time_ns, &access);
}

void spe_stream_end(struct perf_spe_stream *stream)
{
	spe_decoder_cut(&stream->queue.decoder);
	account(stream);
}
