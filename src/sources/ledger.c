#include "sources/ledger.h"

#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/write/event_ring.h"

enum {
	// Old threads are looked over once so many are new, and at least such a share of all.
	NEW_THREADS_LEAST = 256,
	NEW_THREADS_SHARE = 8,
};

void gap_totals_deinit(struct gap_totals *totals)
{
	for (size_t i = 0; i < GAP_REASONS_KEPT; i++)
		free(totals->reasons[i]);
}

void ledger_deinit(struct ledger *ledger)
{
	VECTOR_DEINIT(&ledger->threads);
	map_deinit(&ledger->thread_of_tid);
	gap_totals_deinit(&ledger->gaps);
	VECTOR_FOR_EACH(wish, &ledger->wishes)
		free(wish->reason);
	VECTOR_DEINIT(&ledger->wishes);
	VECTOR_DEINIT(&ledger->absences);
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

static uint32_t add_thread(struct ledger *ledger, struct known_thread met, const char *name)
{
	set_name(&met, name);
	uint32_t thread = trace_writer_add_thread(
		ledger->writer, &(struct trace_thread){ met.pid, met.tid, met.name });

	VECTOR_RESERVE(&ledger->threads, (size_t)thread + 1);
	ledger->threads.count = larger(ledger->threads.count, (size_t)thread + 1);
	ledger->threads.items[thread] = met;
	ledger->new_threads++;
	return thread;
}

uint32_t ledger_add_pseudo_thread(struct ledger *ledger, const char *name)
{
	return add_thread(ledger, (struct known_thread){ .claimants = CLAIMANT_KERNEL }, name);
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
	thread = add_thread(ledger, (struct known_thread){ pid, claimant, .tid = tid }, name);
	*map_insert(&ledger->thread_of_tid, (uint64_t)tid) = thread;
	return thread;
}

// It takes two passes, between which the sources give the thread's last events.
static void consider_forgetting(struct ledger *ledger, uint32_t thread, uint64_t settled_ns)
{
	struct known_thread *known = &ledger->threads.items[thread];
	bool has_its_id = ledger_find_thread(ledger, known->tid) == thread;

	if (!known->gone_ns) {
		if (!has_its_id || !task_exists(known->pid, known->tid))
			known->gone_ns = trace_clock_peek_ns(ledger->clock);
	} else if (known->gone_ns < settled_ns) {
		if (has_its_id)
			map_remove(&ledger->thread_of_tid, (uint64_t)known->tid);
		known->claimants = 0;
		event_ring_release_thread(trace_writer_ring(ledger->writer), thread);
	}
}

void ledger_forget_threads(struct ledger *ledger, uint64_t settled_ns)
{
	const struct event_ring *ring = trace_writer_ring(ledger->writer);

	if (ledger->new_threads <
	    larger(NEW_THREADS_LEAST, ledger->threads.count / NEW_THREADS_SHARE))
		return;
	ledger->new_threads = 0;
	trace_writer_flush(ledger->writer);
	// The first thread takes the gaps that belong to none.
	for (uint32_t thread = 1; thread < ledger->threads.count; thread++) {
		const struct known_thread *known = &ledger->threads.items[thread];

		if (known->claimants && known->tid > 0 && event_ring_is_done_with(ring, thread))
			consider_forgetting(ledger, thread, settled_ns);
	}
}

void ledger_rename_thread(struct ledger *ledger, uint32_t thread, const char *name)
{
	struct known_thread *known = &ledger->threads.items[thread];

	if (strncmp(known->name, name, sizeof(known->name) - 1) == 0)
		return;
	set_name(known, name);
	trace_writer_rename_thread(ledger->writer, thread, known->name);
}

static void keep_reason(struct gap_totals *totals, const char *reason)
{
	for (size_t i = 0; i < GAP_REASONS_KEPT; i++) {
		if (!totals->reasons[i])
			totals->reasons[i] = xstrdup(reason);
		if (strcmp(totals->reasons[i], reason) == 0)
			return;
	}
	totals->has_more_reasons = true;
}

void ledger_add_gap(struct ledger *ledger, uint32_t thread, uint64_t time_ns, uint64_t lost,
		    const char *reason)
{
	trace_writer_add_gap(ledger->writer, thread, time_ns, &(struct gap){ lost, reason });
	ledger->gaps.gaps++;
	if (lost != LOST_UNKNOWN)
		ledger->gaps.lost += lost;
	keep_reason(&ledger->gaps, reason);
}

static struct absence *absence_for(struct ledger *ledger, const char *reason)
{
	VECTOR_FOR_EACH(absence, &ledger->absences)
		if (absence->reason == reason)
			return absence;
	return VECTOR_PUSH(&ledger->absences, (struct absence){ reason });
}

void ledger_note_switch(struct ledger *ledger, const char *reason, bool on, uint64_t time_ns)
{
	struct absence *absence = absence_for(ledger, reason);
	bool was_on = absence->to_ns != UINT64_MAX;

	if (on && !was_on)
		absence->to_ns = time_ns;
	if (!on && was_on)
		*absence = (struct absence){ reason, time_ns, UINT64_MAX };
}

void ledger_note_birth(struct ledger *ledger, uint32_t thread, uint64_t time_ns)
{
	VECTOR_FOR_EACH(absence, &ledger->absences)
		if (time_ns >= absence->from_ns && time_ns < absence->to_ns)
			ledger_add_gap(ledger, thread, time_ns, LOST_UNKNOWN, absence->reason);
}

void ledger_take_snapshots(struct ledger *ledger, struct quota quota)
{
	ledger->takes_snapshots = true;
	ledger->wish_quota = ledger->crash_quota = quota;
}

// Those that dump core, and the one with which the kernel frees memory.
static bool means_crash(int signal)
{
	static const int signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS, SIGFPE,
				       SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS,  SIGKILL };

	for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
		if (signal == signals[i])
			return true;
	return false;
}

void ledger_add_exit(struct ledger *ledger, uint32_t thread, uint64_t time_ns,
		     const struct process_change *exit)
{
	trace_writer_add_process(ledger->writer, thread, time_ns, exit);
	if (!means_crash(exit->signal))
		return;

	const struct known_thread *known = &ledger->threads.items[thread];
	AUTO_FREE char *reason = xasprintf("%s (pid %d) was killed by SIG%s", known->name,
					   known->pid, sigabbrev_np(exit->signal));

	ledger_note_crash(ledger, thread, time_ns, reason);
}

void ledger_wish_snapshot(struct ledger *ledger, uint32_t thread, uint64_t time_ns,
			  const char *reason)
{
	if (ledger->takes_snapshots && quota_take(&ledger->wish_quota, ledger->clock->now.ns))
		VECTOR_PUSH(&ledger->wishes,
			    (struct snapshot_wish){ thread, time_ns, xstrdup(reason) });
}

void ledger_note_crash(struct ledger *ledger, uint32_t thread, uint64_t time_ns, const char *reason)
{
	if (ledger->takes_snapshots && quota_take(&ledger->crash_quota, ledger->clock->now.ns))
		VECTOR_PUSH(&ledger->wishes,
			    (struct snapshot_wish){ thread, time_ns, xstrdup(reason), true });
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
