#include "sources/ledger.h"

#include <string.h>

#include "base/memory.h"

void ledger_deinit(struct ledger *ledger)
{
	VECTOR_DEINIT(&ledger->threads);
	map_deinit(&ledger->thread_of_tid);
	free(ledger->gaps.first_reason);
	VECTOR_FOR_EACH(wish, &ledger->wishes)
		free(wish->reason);
	VECTOR_DEINIT(&ledger->wishes);
}

uint32_t ledger_find_thread(const struct ledger *ledger, pid_t tid)
{
	const uint64_t *thread = map_find(&ledger->thread_of_tid, (uint64_t)tid);

	return thread ? (uint32_t)*thread : NO_THREAD;
}

static void set_name(struct known_thread *known, const char *name)
{
	snprintf(known->name, sizeof(known->name), "%.*s", TASK_NAME_SIZE - 1, name);
}

uint32_t ledger_claim_thread(struct ledger *ledger, enum claimant claimant, pid_t pid, pid_t tid,
			     const char *name)
{
	uint32_t thread = ledger_find_thread(ledger, tid);
	struct known_thread *known = thread == NO_THREAD ? NULL : &ledger->threads.items[thread];

	if (known && known->pid == pid && !(known->claimants & claimant)) {
		known->claimants |= claimant;
		return thread;
	}
	known = VECTOR_PUSH(&ledger->threads, (struct known_thread){ pid, claimant });
	set_name(known, name);
	thread = trace_writer_add_thread(ledger->writer,
					 &(struct trace_thread){ pid, tid, known->name });
	*map_insert(&ledger->thread_of_tid, (uint64_t)tid) = thread;
	return thread;
}

void ledger_rename_thread(struct ledger *ledger, uint32_t thread, const char *name)
{
	struct known_thread *known = &ledger->threads.items[thread];

	if (strncmp(known->name, name, sizeof(known->name) - 1) == 0)
		return;
	set_name(known, name);
	trace_writer_rename_thread(ledger->writer, thread, known->name);
}

void ledger_add_gap(struct ledger *ledger, uint32_t thread, uint64_t time_ns, uint64_t lost,
		    const char *reason)
{
	trace_writer_add_gap(ledger->writer, thread, time_ns, &(struct gap){ lost, reason });
	ledger->gaps.gaps++;
	if (lost != LOST_UNKNOWN)
		ledger->gaps.lost += lost;
	if (!ledger->gaps.first_reason)
		ledger->gaps.first_reason = xstrdup(reason);
}

void ledger_add_exit(struct ledger *ledger, uint32_t thread, uint64_t time_ns,
		     const struct process_change *exit)
{
	trace_writer_add_process(ledger->writer, thread, time_ns, exit);
}

void ledger_wish_snapshot(struct ledger *ledger, uint32_t thread, uint64_t time_ns,
			  const char *reason)
{
	if (ledger->takes_snapshots)
		VECTOR_PUSH(&ledger->wishes,
			    (struct snapshot_wish){ thread, time_ns, xstrdup(reason) });
}

void ledger_add_pause(struct ledger *ledger, struct process_pause pause)
{
	ledger->pauses[ledger->pause_count++ % PAUSES_KEPT] = pause;
}

bool ledger_was_paused(const struct ledger *ledger, pid_t pid, uint64_t time_ns)
{
	for (uint64_t i = 0; i < ledger->pause_count && i < PAUSES_KEPT; i++) {
		const struct process_pause *pause = &ledger->pauses[i];

		if (pause->pid == pid && time_ns >= pause->from_ns && time_ns <= pause->to_ns)
			return true;
	}
	return false;
}
