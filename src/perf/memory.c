#include "perf/memory.h"

#include "base/numbers.h"
#include "memory/data_source.h"
#include "memory/facts.h"
#include "perf/session_state.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"

struct memory_namer *perf_session_namer(struct perf_session *session)
{
	return session->namer;
}

void session_write_access(struct perf_session *session, struct perf_task *task,
			  uint64_t stack_pointer, uint64_t time_ns, struct memory_access *access)
{
	const struct memory_task named = { task->ids.pid > 0 ? task->ids.pid : -1,
					   task->ids.tid > 0 ? task->ids.tid : -1, task->name,
					   stack_pointer };
	const struct perf_host *host = &session->setup.host;

	if (!host->name_access)
		memory_namer_name(session->namer, &named, time_ns, access);
	else if (!host->name_access(host->context, &named, time_ns, access))
		return;
	trace_writer_add_memory(session->setup.writer, session_thread(session, task), time_ns,
				access);
	++*(access->op == MEMORY_OP_BRANCH ? &session->totals.branches : &session->totals.accesses);
	session->totals.end_ns = larger(session->totals.end_ns, time_ns);
}

void perf_session_add_access(struct perf_session *session, const struct memory_task *given,
			     uint64_t time_ns, struct memory_access *access)
{
	perf_session_advance(session, time_ns);

	struct perf_task *task = perf_tasks_meet(
		&session->tasks, perf_task_ids(given->pid, given->tid, access->cpu), time_ns);

	if (given->name && !*task->name)
		snprintf(task->name, sizeof(task->name), "%s", given->name);
	session_write_access(session, task, given->stack_pointer, time_ns, access);
}

void perf_session_add_memory_event(struct perf_session *session, const struct perf_event *event,
				   uint32_t sampler, enum memory_route route)
{
	*map_insert(&session->sampler_of_event, event->index) = (uint64_t)route << 32 | sampler;
}

// The kernel leaves 0 in a field that the hardware did not fill.
static struct memory_access access_of(const struct perf_record *record, enum memory_route route)
{
	const struct perf_sample *sample = &record->sample;
	struct memory_access access = EMPTY_ACCESS;

	access.ip = sample->ip;
	access.address = sample->address;
	access.physical = sample->physical_address;
	access.latency = (uint32_t)smaller(sample->weight, UINT32_MAX);
	access.cpu = record->cpu == PERF_NO_CPU ? NO_CPU : record->cpu;
	access.known = (access.ip ? MEMORY_IP : 0) | (access.address ? MEMORY_ADDRESS : 0) |
		       (access.physical ? MEMORY_PHYSICAL : 0) |
		       (access.latency ? MEMORY_LATENCY : 0);
	if (sample->data_source)
		data_source_describe(sample->data_source, route, &access);
	return access;
}

// PEBS and IBS are x86-64's, whose stack pointer has this number.
static uint64_t stack_pointer_of(const struct perf_record *record, enum memory_route route)
{
	const unsigned number = 7;
	const struct perf_words *values = &record->sample.user_registers.values;
	uint64_t mask = record->event->attr.sample_regs_user;

	if (route == ROUTE_PERF || !values->count || !(mask >> number & 1))
		return 0;
	return perf_word(values, (size_t)__builtin_popcountll(mask & ((1U << number) - 1)));
}

bool session_take_memory_sample(struct perf_session *session, const struct perf_record *record)
{
	const uint64_t *found = map_find(&session->sampler_of_event, record->event->index);

	if (!found)
		return false;

	enum memory_route route = (enum memory_route)(*found >> 32);
	struct memory_access access = access_of(record, route);

	// IBS samples every kind of operation.
	if (access.op == MEMORY_OP_UNKNOWN && (route == ROUTE_IBS || !access.address)) {
		trace_writer_add_tally(
			session->setup.writer,
			route == ROUTE_IBS ? "ibs.other_operations" : "memory.other_operations", 1);
		return true;
	}
	access.sampler = (uint32_t)*found;
	session->caveats[CAVEAT_ACCESS_STACK] +=
		record->sample.chain.count || record->sample.user_stack.size;
	session_write_access(session, session_task(session, record),
			     stack_pointer_of(record, route), session->totals.end_ns, &access);
	return true;
}
