#include "sources/switches/source.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "sources/pmu/ring.h"
#include "sources/pmu/system.h"
#include "sources/polling.h"
#include "trace/write/kernel_writer.h"

#define DISABLED_PATIENCE_NS (50 * NS_PER_MS)

enum {
	RING_SIZE = 256 << 10, // half of what any user may lock for each CPU
	LEAST_RING_SIZE = 16 << 10,
	BUSY_RECORDS = 64, // in a round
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

struct cpu_event {
	int fd; // -1 for an absent CPU
	struct perf_ring ring;
};

struct switch_source {
	struct ledger *ledger;
	VECTOR(struct cpu_event) events; // by CPU
	VECTOR(struct waiting_record) waiting;
	struct map thread_of_tid; // for those alive
	uint32_t taken;
	pid_t child;
	bool is_busy, is_disabled;
	bool was_just_enabled;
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
	size_t size = RING_SIZE, least = larger(LEAST_RING_SIZE, (size_t)getpagesize());

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		int fd = pmu_system.open(&attributes, child, cpu, -1);

		if (fd < 0 && errno != ENODEV)
			return false;
		struct perf_ring *ring =
			&VECTOR_PUSH(&source->events, (struct cpu_event){ fd })->ring;

		// Other recordings may hold some of the memory that this user may lock.
		for (; fd >= 0 && !perf_ring_init(ring, fd, size, 0); size /= 2)
			if (size == least)
				return false;
	}
	return true;
}

struct switch_source *switch_source_create(pid_t child, struct ledger *ledger)
{
	AUTO_DESTROY(switch_source) struct switch_source *made = NEW(struct switch_source);

	made->ledger = ledger;
	made->child = child;
	return open_rings(made, child) ? TAKE(made) : NULL;
}

static uint32_t thread_of(struct switch_source *source, uint32_t pid, uint32_t tid)
{
	const uint64_t *known = map_find(&source->thread_of_tid, tid);
	uint32_t leader = ledger_find_thread(source->ledger, (pid_t)pid);
	char name[TASK_NAME_SIZE] = "";

	// The flight recorder gives the numbers of forgotten threads to others.
	if (known && *known == ledger_find_thread(source->ledger, (pid_t)tid))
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

	if (source->is_disabled || (pid_t)origin.pid <= 0 || (pid_t)origin.tid <= 0)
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
	struct perf_ring *ring = &source->events.items[cpu].ring;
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

	for (uint32_t cpu = 0; cpu < source->events.count; cpu++)
		gather(source, cpu);
	source->is_busy = source->waiting.count > (source->is_disabled ? 0 : BUSY_RECORDS);
	VECTOR_SORT(&source->waiting, compare_times);
	VECTOR_FOR_EACH(record, &source->waiting) {
		if (ledger_time(source->ledger, record->origin.time_ns) < time_ns)
			take(source, record);
		else
			source->waiting.items[done++] = *record;
	}
	source->waiting.count = done;
}

// It reaches the copies that children have inherited too.
static void tell_kernel(const struct switch_source *source)
{
	VECTOR_FOR_EACH(event, &source->events)
		if (event->fd >= 0)
			pmu_system.control(event->fd,
					   source->is_disabled ? PERF_EVENT_IOC_DISABLE
							       : PERF_EVENT_IOC_ENABLE,
					   0);
}

uint64_t switch_source_poll(struct switch_source *source)
{
	uint64_t settled_ns = polling_settled_ns(trace_clock_peek_ns(source->ledger->clock));

	take_until(source, settled_ns);
	// The first exec enables the events, and a fork may have copied them as they changed.
	if (source->was_just_enabled || (source->is_disabled && source->is_busy))
		tell_kernel(source);
	source->was_just_enabled = false;
	return settled_ns;
}

uint64_t switch_source_patience(const struct switch_source *source)
{
	return source->is_disabled ? DISABLED_PATIENCE_NS : polling_patience(source->is_busy);
}

// No record tells of an exit or of a new name while the source is disabled.
static void review_threads(struct switch_source *source)
{
	struct map alive = { 0 };

	MAP_FOR_EACH(entry, &source->thread_of_tid) {
		uint32_t thread = (uint32_t)entry->value;
		pid_t tid = (pid_t)entry->key;
		char name[TASK_NAME_SIZE];

		if (!task_exists(source->ledger->threads.items[thread].pid, tid) ||
		    !task_name(tid, name)) {
			trace_writer_end_kernel_thread(source->ledger->writer, thread);
			continue;
		}
		ledger_rename_thread(source->ledger, thread, name);
		*map_insert(&alive, entry->key) = thread;
	}
	map_deinit(&source->thread_of_tid);
	source->thread_of_tid = alive;
}

static void add_gaps(struct switch_source *source, uint64_t time_ns)
{
	// It may not have left a CPU yet.
	if (!source->thread_of_tid.count && task_exists(source->child, source->child))
		thread_of(source, (uint32_t)source->child, (uint32_t)source->child);
	MAP_FOR_EACH(entry, &source->thread_of_tid)
		ledger_add_gap(source->ledger, (uint32_t)entry->value, time_ns, LOST_UNKNOWN,
			       "scheduling was disabled by weft ctl");
}

void switch_source_switch(struct switch_source *source, bool on)
{
	if (on != source->is_disabled)
		return;
	uint64_t now = trace_clock_peek_ns(source->ledger->clock);

	take_until(source, now);
	if (on)
		review_threads(source);
	else
		add_gaps(source, now);
	source->is_disabled = !on;
	source->was_just_enabled = on;
	tell_kernel(source);
}

bool switch_source_is_enabled(const struct switch_source *source)
{
	return !source->is_disabled;
}

void switch_source_stop(struct switch_source *source)
{
	take_until(source, UINT64_MAX);
}

void switch_source_destroy(struct switch_source *source)
{
	VECTOR_FOR_EACH(event, &source->events) {
		perf_ring_deinit(&event->ring);
		cleanup_close(&event->fd);
	}
	VECTOR_DEINIT(&source->events);
	VECTOR_DEINIT(&source->waiting);
	map_deinit(&source->thread_of_tid);
	free(source);
}
