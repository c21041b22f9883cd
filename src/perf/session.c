#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "perf/session_state.h"

enum {
	// Newer than some systems' headers.
	LAST_KNOWN_RECORD = 22,
	MISC_FILTERED_BY_BPF = 1 << 15,
};

struct perf_session *perf_session_create(const struct perf_session_setup *setup)
{
	struct perf_session *session = NEW(struct perf_session);

	session->setup = *setup;
	session->kernel_start = UINT64_C(1) << 63;
	if (setup->samples_memory)
		session->namer = memory_namer_create(setup->writer, setup->map, setup->catalog);
	return session;
}

void perf_session_destroy(struct perf_session *session)
{
	perf_tasks_deinit(&session->tasks);
	map_deinit(&session->exec_time_of_pid);
	perf_schedule_deinit(&session->schedule);
	free(session->release);
	free(session->arch);
	VECTOR_FOR_EACH(id, &session->build_ids) {
		free(id->path);
		free(id->hex);
	}
	VECTOR_DEINIT(&session->build_ids);
	map_deinit(&session->build_id_of_hash);
	perf_ksymbols_deinit(&session->ksymbols);
	map_deinit(&session->counter_of_event);
	map_deinit(&session->reading_of_id);
	if (session->namer)
		memory_namer_destroy(session->namer);
	map_deinit(&session->sampler_of_event);
	session_deinit_spe(session);
	free(session);
}

uint32_t session_thread(struct perf_session *session, struct perf_task *task)
{
	const struct perf_host *host = &session->setup.host;
	const struct trace_thread thread = { task->ids.pid,
					     task->ids.tid > 0 ? task->ids.tid : task->ids.pid,
					     task->name };

	task->thread = host->thread_of(host->context, &thread, task->thread);
	return task->thread;
}

struct perf_task *session_task(struct perf_session *session, const struct perf_record *record)
{
	return perf_tasks_meet(&session->tasks,
			       perf_task_ids(record->pid, record->tid, record->cpu),
			       session->totals.end_ns);
}

static void add_gap(struct perf_session *session, struct perf_task *task, struct gap gap)
{
	const struct perf_host *host = &session->setup.host;

	host->add_gap(host->context, session_thread(session, task), session->totals.end_ns, &gap);
}

void perf_session_add_gap(struct perf_session *session, const struct gap *gap)
{
	add_gap(session, perf_tasks_meet(&session->tasks, NOBODY, 0), *gap);
}

static void take_loss(struct perf_session *session, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_LOST) {
		session->lost_in_rings += record->lost;
		add_gap(session, session_task(session, record),
			(struct gap){ record->lost, "perf's ring was full" });
	} else if (record->misc & MISC_FILTERED_BY_BPF) {
		return;
	} else if (record->time) {
		add_gap(session, session_task(session, record),
			(struct gap){ record->lost, "the hardware dropped samples" });
	} else {
		// At its end, perf adds what each event lost. Most of it has had a record already.
		session->lost_by_perfs_count += record->lost;
	}
}

static void count_caveat(struct perf_session *session, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_THROTTLE)
		session->caveats[CAVEAT_THROTTLED]++;
	else if (record->type == PERF_RECORD_TEXT_POKE && session->setup.keeps_schedule)
		session->caveats[CAVEAT_TEXT_POKED]++;
	else if (record->type > LAST_KNOWN_RECORD)
		session->caveats[CAVEAT_UNKNOWN_RECORD]++;
}

static void take_ksymbol(struct perf_session *session, const struct perf_record *record)
{
	perf_ksymbols_take(&session->ksymbols, record);
}

static bool tells_who_runs(const struct perf_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
	       record->type == PERF_RECORD_ITRACE_START || record->type == PERF_RECORD_AUX;
}

void perf_session_take(struct perf_session *session, const struct perf_record *record)
{
	static void (*const takers[])(struct perf_session *, const struct perf_record *) = {
		[PERF_RECORD_MMAP] = session_take_mapping,
		[PERF_RECORD_MMAP2] = session_take_mapping,
		[PERF_RECORD_COMM] = session_take_name,
		[PERF_RECORD_FORK] = session_take_fork,
		[PERF_RECORD_EXIT] = session_take_exit,
		[PERF_RECORD_SAMPLE] = session_take_sample,
		[PERF_RECORD_SWITCH] = session_take_switch,
		[PERF_RECORD_SWITCH_CPU_WIDE] = session_take_switch,
		[PERF_RECORD_ITRACE_START] = session_take_trace_start,
		[PERF_RECORD_AUX] = session_take_aux,
		[PERF_RECORD_LOST] = take_loss,
		[PERF_RECORD_LOST_SAMPLES] = take_loss,
		[PERF_RECORD_KSYMBOL] = take_ksymbol,
	};
	const struct perf_host *host = &session->setup.host;
	uint64_t time_ns = record->time ? host->time_of(host->context, record->time) : 0;

	// A switch also tells who ran just before it.
	if (!tells_who_runs(record))
		perf_session_advance(session, time_ns);
	session->totals.end_ns = larger(session->totals.end_ns, time_ns);
	if (record->type < ARRAY_LENGTH(takers) && takers[record->type])
		takers[record->type](session, record);
	else
		count_caveat(session, record);
	perf_session_advance(session, time_ns);
}

void perf_session_forget_before(struct perf_session *session, uint64_t time_ns)
{
	code_map_forget_before(session->setup.map, time_ns);
	VECTOR_FOR_EACH(account, &session->spe.accounts)
		account->last_task = NULL;
	perf_tasks_forget_before(&session->tasks, time_ns);
	perf_schedule_forget_before(&session->schedule, time_ns);
}

static void remark_on_caveats(const struct perf_session *session)
{
	static const char *const texts[CAVEATS] = {
		[CAVEAT_THROTTLED] = "times that the kernel paused sampling, which came too fast",
		[CAVEAT_PARTIAL_AUX] = "runs of the hardware trace that the kernel says have holes",
		[CAVEAT_TEXT_POKED] =
			"changes to the kernel's code, which decoding does not follow",
		[CAVEAT_UNKNOWN_RECORD] = "records of unknown kinds, which were not read",
		[CAVEAT_AUX_SAMPLE] = "samples with a piece of hardware trace, which was not read",
		[CAVEAT_MEMORY_SAMPLE] = "samples with a memory access, which was not read",
		[CAVEAT_BRANCH_SAMPLE] = "samples with a list of branches, which was not read",
		[CAVEAT_GUEST_SAMPLE] = "samples in a guest or a hypervisor, which have no names",
		[CAVEAT_DEFERRED_CHAIN] = "samples whose user stack was deferred, and is left out",
		[CAVEAT_STACK_NOT_UNWOUND] =
			"samples whose copy of the stack was not unwound to its end",
		[CAVEAT_NO_PREEMPTION] =
			"switches to blocked that may be preemptions, as Linux is before 4.17",
		[CAVEAT_ACCESS_STACK] = "accesses whose call stack was left out",
		[CAVEAT_UNTIMED_ACCESS] = "SPE records without a time, which show that of another",
	};
	const struct perf_host *host = &session->setup.host;

	for (size_t i = 0; i < CAVEATS; i++) {
		if (!session->caveats[i])
			continue;

		AUTO_FREE char *text =
			xasprintf("%s: %s", texts[i], format_count(session->caveats[i]).text);

		if (host->add_remark)
			host->add_remark(host->context, text);
		else
			trace_writer_add_remark(session->setup.writer, text);
	}
}

void perf_session_finish(struct perf_session *session)
{
	CLEANUP(map_deinit) struct map waiting = { 0 };

	session_finish_spe(session);
	MAP_FOR_EACH(entry, &session->exec_time_of_pid)
		map_insert(&waiting, entry->key);
	MAP_FOR_EACH(entry, &waiting)
		session_finish_exec(session, (int32_t)entry->key, NULL);
	if (session->lost_by_perfs_count > session->lost_in_rings)
		perf_session_add_gap(
			session,
			&(struct gap){ session->lost_by_perfs_count - session->lost_in_rings,
				       "perf's ring was full, at some earlier time" });
	remark_on_caveats(session);
}

struct perf_totals perf_session_totals(const struct perf_session *session)
{
	return session->totals;
}
