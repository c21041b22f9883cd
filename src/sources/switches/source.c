#include "sources/switches/source.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "sources/polling.h"
#include "sources/switches/perf_ring.h"
#include "trace/kernel_writer.h"

enum {
	RING_PAGES = 64, // half of what any user may lock for each CPU
	FEWEST_RING_PAGES = 4,
};

// Every record ends with this.
struct record_origin {
	uint32_t pid, tid;
	uint64_t time_ns;
};

struct raw_record {
	struct perf_event_header header;
	union {
		struct {
			uint64_t id, count;
		} lost;
		struct {
			uint32_t pid, tid;
			char text[TASK_NAME_SIZE];
		} name;
	};
	struct record_origin room_for_origin;
};

struct waiting_record {
	struct raw_record raw;
	struct record_origin origin;
	uint32_t cpu, order;
};

struct switch_source {
	struct ledger *ledger;
	VECTOR(struct perf_ring) rings; // by CPU; those of absent ones are not mapped
	VECTOR(struct waiting_record) waiting;
	struct map thread_of_tid; // for those alive
	uint32_t taken;
	bool is_busy;
};

static bool open_rings(struct switch_source *source, pid_t child)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.comm = 1,
		.task = 1,
		.context_switch = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	size_t pages = RING_PAGES;

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		struct perf_ring *ring =
			VECTOR_PUSH(&source->rings, (struct perf_ring){ .fd = -1 });

		while (!perf_ring_init(ring, &attributes, child, cpu, pages) && errno != ENODEV) {
			// Other recordings may hold some of the memory that this user may lock.
			if (ring->fd < 0 || pages == FEWEST_RING_PAGES)
				return false;
			perf_ring_deinit(ring);
			pages /= 2;
		}
	}
	return true;
}

struct switch_source *switch_source_create(pid_t child, struct ledger *ledger)
{
	AUTO_DESTROY(switch_source) struct switch_source *made = NEW(struct switch_source);

	made->ledger = ledger;
	return open_rings(made, child) ? TAKE(made) : NULL;
}

static uint32_t thread_of(struct switch_source *source, uint32_t pid, uint32_t tid)
{
	const uint64_t *known = map_find(&source->thread_of_tid, tid);
	uint32_t leader = ledger_find_thread(source->ledger, (pid_t)pid);
	char name[TASK_NAME_SIZE] = "";

	if (known)
		return (uint32_t)*known;
	if (!task_name((pid_t)tid, name) && leader != NO_THREAD)
		memcpy(name, source->ledger->threads.items[leader].name, sizeof(name));
	uint32_t thread =
		ledger_claim_thread(source->ledger, CLAIMANT_KERNEL, (pid_t)pid, (pid_t)tid, name);

	*map_insert(&source->thread_of_tid, tid) = thread;
	return thread;
}

static enum sched_state state_after(const struct perf_event_header *header)
{
	if (!(header->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return SCHED_RUNNING;
	return header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SCHED_RUNNABLE : SCHED_BLOCKED;
}

static void take(struct switch_source *source, const struct waiting_record *record)
{
	const struct raw_record *raw = &record->raw;
	struct record_origin origin = record->origin;
	struct ledger *ledger = source->ledger;
	uint64_t time_ns = ledger_time(ledger, origin.time_ns);

	if ((pid_t)origin.pid <= 0 || (pid_t)origin.tid <= 0)
		return;
	uint32_t thread = thread_of(source, origin.pid, origin.tid);

	if (raw->header.type == PERF_RECORD_SWITCH) {
		trace_writer_add_sched(ledger->writer, thread, time_ns,
				       &(struct sched_change){ state_after(&raw->header),
							       .cpu = record->cpu,
							       .waker_thread = NO_THREAD });
	} else if (raw->header.type == PERF_RECORD_LOST) {
		ledger_add_gap(ledger, thread, time_ns, raw->lost.count,
			       "the ring of context switches was full");
	} else if (raw->header.type == PERF_RECORD_COMM) {
		ledger_rename_thread(ledger, thread_of(source, raw->name.pid, raw->name.tid),
				     raw->name.text);
	} else if (raw->header.type == PERF_RECORD_EXIT) {
		trace_writer_end_kernel_thread(ledger->writer, thread);
		// Another thread that executes a program would go on under the leader's id.
		if (origin.tid != origin.pid || !task_exists((pid_t)origin.pid, (pid_t)origin.pid))
			map_remove(&source->thread_of_tid, origin.tid);
	}
}

static void gather(struct switch_source *source, uint32_t cpu)
{
	struct perf_ring *ring = &source->rings.items[cpu];
	struct waiting_record record = { .cpu = cpu };

	for (size_t size, left = ring->data_size / sizeof(record.origin);
	     ring->control && left-- &&
	     (size = perf_ring_take(ring, &record.raw, sizeof(record.raw)));) {
		if (size > sizeof(record.raw) || size < sizeof(record.origin))
			continue;
		memcpy(&record.origin, (const char *)&record.raw + size - sizeof(record.origin),
		       sizeof(record.origin));
		record.order = source->taken++;
		VECTOR_PUSH(&source->waiting, record);
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct waiting_record *a = left, *b = right;

	if (a->origin.time_ns != b->origin.time_ns)
		return a->origin.time_ns < b->origin.time_ns ? -1 : 1;
	return (int32_t)(a->order - b->order);
}

// A thread moves between CPUs, so their records are put in order first.
static void take_until(struct switch_source *source, uint64_t time_ns)
{
	size_t done = 0;

	for (uint32_t cpu = 0; cpu < source->rings.count; cpu++)
		gather(source, cpu);
	source->is_busy = source->waiting.count > 0;
	VECTOR_SORT(&source->waiting, compare_times);
	VECTOR_FOR_EACH(record, &source->waiting) {
		if (ledger_time(source->ledger, record->origin.time_ns) < time_ns)
			take(source, record);
		else
			source->waiting.items[done++] = *record;
	}
	source->waiting.count = done;
}

uint64_t switch_source_poll(struct switch_source *source)
{
	uint64_t settled_ns = polling_settled_ns(trace_clock_peek_ns(source->ledger->clock));

	take_until(source, settled_ns);
	return settled_ns;
}

uint64_t switch_source_patience(const struct switch_source *source)
{
	return polling_patience(source->is_busy);
}

void switch_source_stop(struct switch_source *source)
{
	take_until(source, UINT64_MAX);
}

void switch_source_destroy(struct switch_source *source)
{
	VECTOR_FOR_EACH(ring, &source->rings)
		perf_ring_deinit(ring);
	VECTOR_DEINIT(&source->rings);
	VECTOR_DEINIT(&source->waiting);
	map_deinit(&source->thread_of_tid);
	free(source);
}
