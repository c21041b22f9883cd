#include <string.h>

#include "perf/fields.h"
#include "perf/session_state.h"
#include "trace/write/kernel_writer.h"

// In the sched_switch tracepoint of a 64-bit kernel.
enum {
	PREVIOUS_TID_OFFSET = 24,
	NEXT_TID_OFFSET = 56,
};

static bool keeps_schedule(const struct perf_session *session)
{
	return session->setup.keeps_schedule || session->spe.streams.count;
}

static void add_turn(struct perf_session *session, uint32_t cpu, int32_t pid, int32_t tid)
{
	if (keeps_schedule(session))
		perf_schedule_add(&session->schedule, cpu, session->totals.end_ns,
				  tid < 0 ? NOBODY : perf_task_ids(pid, tid, cpu));
}

static void add_departure(struct perf_session *session, const struct perf_record *record)
{
	if (keeps_schedule(session) && record->tid >= 0)
		perf_schedule_add_first(&session->schedule, record->cpu,
					perf_task_ids(record->pid, record->tid, record->cpu));
}

static enum sched_state state_after(struct perf_session *session, uint16_t misc)
{
	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
		return SCHED_RUNNING;
	if (misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		return SCHED_RUNNABLE;
	if (session->release && strverscmp(session->release, "4.17") < 0)
		session->caveats[CAVEAT_NO_PREEMPTION]++;
	return SCHED_BLOCKED;
}

static void write_switch(struct perf_session *session, const struct perf_record *record)
{
	struct perf_task *task = session_task(session, record);

	if (task->has_exited)
		return;
	session->totals.switches++;
	trace_writer_add_sched(
		session->setup.writer, session_thread(session, task), session->totals.end_ns,
		&(struct sched_change){ state_after(session, record->misc),
					.cpu = record->cpu == PERF_NO_CPU ? NO_CPU : record->cpu,
					.waker_thread = NO_THREAD });
}

// The kernel starts the next task's tracing before it records that task's switch in. So where the
// switch out names the next task, that task's turn begins with it.
void session_take_switch(struct perf_session *session, const struct perf_record *record)
{
	bool is_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;

	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		add_departure(session, record);
		add_turn(session, record->cpu, is_wide ? record->task.pid : -1,
			 is_wide ? record->task.tid : -1);
	} else {
		add_turn(session, record->cpu, record->pid, record->tid);
	}
	if (!session->setup.omits_sched && record->tid > 0)
		write_switch(session, record);
}

void session_take_trace_start(struct perf_session *session, const struct perf_record *record)
{
	if (record->task.tid > 0)
		perf_tasks_meet(&session->tasks,
				perf_task_ids(record->task.pid, record->task.tid, record->cpu),
				session->totals.end_ns);
	add_turn(session, record->cpu, record->task.pid, record->task.tid);
}

// A task's tracing stops only after its switch out is recorded, and an AUX record then says so.
void session_take_aux(struct perf_session *session, const struct perf_record *record)
{
	// SPE's streams count their own.
	session->caveats[CAVEAT_PARTIAL_AUX] +=
		record->aux.flags & PERF_AUX_FLAG_PARTIAL && !session->spe.streams.count;
	if (record->tid > 0)
		perf_schedule_extend(&session->schedule, record->cpu, session->totals.end_ns,
				     record->tid);
}

// Before Linux 4.3 there were no records of switches, and perf sampled this tracepoint for PT.
void session_take_switch_sample(struct perf_session *session, const struct perf_record *record)
{
	const struct perf_bytes *raw = &record->sample.raw;
	bool is_big_endian = session->setup.events->is_big_endian;

	if (raw->size < NEXT_TID_OFFSET + sizeof(int32_t) || !record->event->name ||
	    strcmp(record->event->name, "sched:sched_switch") != 0 ||
	    (int32_t)perf_number_at(raw->bytes + PREVIOUS_TID_OFFSET, 4, is_big_endian) !=
		    record->tid)
		return;
	add_departure(session, record);
	add_turn(session, record->cpu, -1,
		 (int32_t)perf_number_at(raw->bytes + NEXT_TID_OFFSET, 4, is_big_endian));
}

static struct tick_scale scale_at(void *context, uint64_t tsc)
{
	const struct perf_host *host = &((struct perf_session *)context)->setup.host;

	return host->scale_at(host->context, tsc);
}

static struct pt_task task_at(void *context, const struct pt_stream *stream, uint64_t time_ns,
			      uint64_t cr3, enum pt_moment moment)
{
	const struct perf_session *session = context;
	uint32_t cpu = (uint32_t)stream->cpu;
	struct pt_task ids = { -1, stream->tid };

	if (stream->tid <= 0)
		ids = perf_schedule_find(&session->schedule, cpu, time_ns, moment);
	if (ids.tid == -1)
		return perf_task_ids(-1, -1, cpu);
	if (ids.pid < 0) {
		const struct perf_task *task = perf_tasks_find(&session->tasks, ids, time_ns);

		ids.pid = task ? task->ids.pid : ids.tid;
	}
	return ids;
}

static uint32_t thread_of(void *context, struct pt_task ids, uint64_t time_ns)
{
	struct perf_session *session = context;
	struct perf_task *task = perf_tasks_find(&session->tasks, ids, time_ns);

	return session_thread(session, task ?: perf_tasks_add(&session->tasks, ids, time_ns));
}

static void add_gap(void *context, uint32_t thread, uint64_t time_ns, const char *reason)
{
	const struct perf_host *host = &((struct perf_session *)context)->setup.host;

	host->add_gap(host->context, thread, time_ns, &(struct gap){ LOST_UNKNOWN, reason });
}

struct pt_sideband perf_session_sideband(struct perf_session *session)
{
	return (struct pt_sideband){ session, scale_at, task_at, thread_of, add_gap };
}
