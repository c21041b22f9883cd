// Gives SPE's items their threads, and writes them with their gaps and tallies.
#include "perf/session_state.h"
#include "trace/write/sample_writer.h"

// Counters of 12 or 16 bits stop there.
enum {
	SHORT_LATENCY_MAX = 0xfff,
	LONG_LATENCY_MAX = 0xffff,
};

// What a CPU's buffer lost may have been any thread's, so the gap is that of its unknown one.
static void add_gap(struct perf_session *session, const struct spe_account *account, uint64_t lost,
		    const char *reason)
{
	const struct perf_host *host = &session->setup.host;
	struct pt_task ids = perf_task_ids(-1, account->setup.tid > 0 ? account->setup.tid : -1,
					   (uint32_t)account->setup.cpu);
	struct perf_task *task = perf_tasks_meet(&session->tasks, ids, account->last_ns);

	host->add_gap(host->context, session_thread(session, task), account->last_ns,
		      &(struct gap){ lost, reason });
}

static void settle(struct perf_session *session, struct spe_account *account,
		   const struct spe_mishaps *mishaps, const struct spe_counts *counts)
{
	struct trace_writer *writer = session->setup.writer;

	if (mishaps->truncations)
		add_gap(session, account, LOST_UNKNOWN, "SPE's buffer was full");
	else if (counts->partial_records)
		add_gap(session, account, counts->partial_records, "SPE's records were cut short");
	if (mishaps->collisions)
		add_gap(session, account, LOST_UNKNOWN,
			"SPE dropped samples that collided; a longer period avoids that");
	trace_writer_add_tally(writer, "spe.records", account->records);
	trace_writer_add_tally(writer, "spe.other_operations", account->other_operations);
	trace_writer_add_tally(writer, "spe.saturated_latencies", account->saturated_latencies);
	trace_writer_add_tally(writer, "spe.unknown_packets", counts->unknown_packets);
	trace_writer_add_tally(writer, "spe.partial_records", counts->partial_records);
	trace_writer_add_tally(writer, "spe.truncations", mishaps->truncations);
	trace_writer_add_tally(writer, "spe.collisions", mishaps->collisions);
	if (mishaps->repeated_records)
		trace_writer_add_tally(writer, "spe.repeated_records", mishaps->repeated_records);
	account->records = account->other_operations = account->saturated_latencies = 0;
}

static struct pt_task scheduled_task(struct perf_session *session,
				     const struct spe_account *account, const struct spe_item *item)
{
	if (account->setup.tid > 0)
		return (struct pt_task){ -1, account->setup.tid };
	if (!item->has_timestamp)
		return NOBODY;
	return perf_schedule_find(&session->schedule, (uint32_t)account->setup.cpu, item->time_ns,
				  PT_MOMENT_RUNNING);
}

static bool is_last_task(const struct spe_account *account, int32_t tid)
{
	const struct perf_task *last = account->last_task;

	return tid > 0 && last && last->ids.tid == tid && !last->has_exited &&
	       last->born_ns <= account->last_ns;
}

// A context is an id of the first pid namespace, and so may be none that the records know.
static struct perf_task *task_of(struct perf_session *session, const struct spe_account *account,
				 const struct spe_item *item)
{
	struct perf_tasks *tasks = &session->tasks;
	uint64_t time_ns = account->last_ns;
	int32_t tid = item->tid;

	if (is_last_task(account, tid))
		return account->last_task;

	struct perf_task *task =
		tid > 0 ? perf_tasks_find(tasks, (struct pt_task){ -1, tid }, time_ns) : NULL;

	if (task)
		return task;

	struct pt_task ids = tid == 0 ? NOBODY : scheduled_task(session, account, item);

	if (is_last_task(account, ids.tid))
		return account->last_task;
	if (ids.tid == -1)
		ids = perf_task_ids(-1, tid, (uint32_t)account->setup.cpu);
	return perf_tasks_meet(tasks, ids, time_ns);
}

static void write_record(struct perf_session *session, struct spe_account *account,
			 const struct spe_item *item)
{
	account->records++;
	account->last_ns = item->time_ns == SPE_LAST_NS ? session->totals.end_ns : item->time_ns;
	if (item->kind == SPE_ITEM_OTHER_OPERATION) {
		account->other_operations++;
		return;
	}

	struct memory_access access = item->access;

	account->last_task = task_of(session, account, item);
	account->saturated_latencies +=
		access.latency == SHORT_LATENCY_MAX || access.latency == LONG_LATENCY_MAX;
	session->caveats[CAVEAT_UNTIMED_ACCESS] += !item->has_timestamp;
	session_write_access(session, account->last_task, 0, account->last_ns, &access);
}

void spe_item_write(struct perf_session *session, const struct spe_item *item)
{
	struct spe_account *account = &session->spe.accounts.items[item->stream];

	if (item->kind == SPE_ITEM_PIECE_END)
		settle(session, account, &item->mishaps, &item->counts);
	else if (item->kind == SPE_ITEM_HOLE)
		add_gap(session, account, LOST_UNKNOWN,
			"a part of SPE's buffer is not in the recording");
	else
		write_record(session, account, item);
}
