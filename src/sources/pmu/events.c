#include "sources/pmu/events.h"

#include <errno.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "sources/pmu/refusals.h"
#include "sources/pmu/system.h"

enum {
	ATTACH_ATTEMPTS = 8,
	FEWEST_PAGES = 8,
	WATERMARKS_PER_RING = 4,
	AUX_PER_DATA = 4, // below this ratio, the ring of records shrinks too
};

static const struct pmu_event sideband = {
	.attr = { .type = PERF_TYPE_SOFTWARE,
		  .config = PERF_COUNT_SW_DUMMY,
		  .sample_period = 1,
		  .exclude_kernel = 1,
		  .exclude_hv = 1,
		  .mmap = 1,
		  .mmap2 = 1,
		  .comm = 1,
		  .comm_exec = 1,
		  .task = 1 },
};

struct opening {
	struct pmu_events *events;
	const struct pmu_request *request;
	bool lacks_memory;
};

static const struct pmu_event *event_at(const struct pmu_request *request, size_t index)
{
	return index < request->event_count ? &request->events[index] : &sideband;
}

// Events that share a ring must share their clock.
static struct perf_event_attr complete_attr(const struct opening *opening,
					    const struct pmu_event *event)
{
	const struct pmu_target *target = &opening->request->target;
	struct perf_event_attr attr = event->attr;

	attr.size = sizeof(attr);
	attr.sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr.sample_id_all = 1;
	attr.disabled = 1;
	attr.inherit = !target->all_processes;
	attr.enable_on_exec = target->child && !target->all_processes;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	if (event->has_aux)
		attr.aux_watermark =
			(uint32_t)smaller(attr.aux_watermark ?: UINT32_MAX,
					  opening->events->aux_size / WATERMARKS_PER_RING);
	if (event == &sideband) {
		attr.mmap_data = opening->request->maps_data;
		attr.context_switch = !opening->request->omits_switches;
	}
	return attr;
}

static struct error *give_ring(struct opening *opening, struct pmu_cpu *cpu, int fd, bool has_aux)
{
	const struct pmu_events *events = opening->events;
	size_t aux_size = has_aux ? events->aux_size : 0;

	if (cpu->fd >= 0)
		return pmu_system.control(fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)cpu->fd)
			       ? error_errno("cannot share the ring of CPU %u", cpu->number)
			       : NULL;
	if (!perf_ring_init(&cpu->ring, fd, events->data_size, aux_size)) {
		opening->lacks_memory = errno == EPERM || errno == ENOMEM;
		return explain_map_refusal(events->data_size + aux_size, events->cpus.count);
	}
	cpu->fd = fd;
	return NULL;
}

static struct error *note_id(struct pmu_events *events, const struct perf_event *layout, int fd)
{
	uint64_t id;

	if (pmu_system.control(fd, PERF_EVENT_IOC_ID, (uintptr_t)&id))
		return error_errno("cannot ask for the id of a perf event");
	perf_events_add_id(&events->layouts, layout, id);
	return NULL;
}

// A thread may have ended since it was listed, and a CPU may have gone offline.
static struct error *open_on_cpu(struct opening *opening, pid_t tid, uint32_t index)
{
	const struct pmu_request *request = opening->request;
	struct pmu_events *events = opening->events;
	struct pmu_cpu *cpu = &events->cpus.items[index];
	int leader = -1;

	for (size_t i = 0; i <= request->event_count; i++) {
		const struct pmu_event *event = event_at(request, i);
		const struct perf_event *layout = events->layouts.list.items[i];

		if (event->cpus && !cpu_list_holds(event->cpus, cpu->number))
			continue;
		int fd = pmu_system.open(&layout->attr, tid, (int)cpu->number,
					 event->joins_group ? leader : -1);

		if (fd < 0)
			return errno == ESRCH || errno == ENODEV
				       ? NULL
				       : explain_open_refusal(request, &layout->attr);
		VECTOR_PUSH(&events->descriptors,
			    (struct pmu_descriptor){ fd, index, event == &sideband });
		leader = event->joins_group ? leader : fd;
		TRY(give_ring(opening, cpu, fd, event->has_aux));
		TRY(note_id(events, layout, fd));
	}
	return NULL;
}

static struct error *open_all(struct opening *opening, const pid_list *tids)
{
	const struct pmu_request *request = opening->request;
	struct pmu_events *events = opening->events;

	for (size_t i = 0; i <= request->event_count; i++) {
		struct perf_event_attr attr = complete_attr(opening, event_at(request, i));

		perf_events_add(&events->layouts, &attr, NULL);
	}
	VECTOR_FOR_EACH(tid, tids)
		for (uint32_t cpu = 0; cpu < events->cpus.count; cpu++)
			TRY(open_on_cpu(opening, *tid, cpu));
	if (events->descriptors.count)
		return NULL;
	if (request->target.attach_pid && !task_lives(request->target.attach_pid))
		return error_new("there is no process %d", request->target.attach_pid);
	return error_new("the kernel offers %s on no CPU", request->name);
}

static void close_all(struct pmu_events *events)
{
	VECTOR_FOR_EACH(cpu, &events->cpus) {
		perf_ring_deinit(&cpu->ring);
		cpu->fd = -1;
	}
	VECTOR_FOR_EACH(descriptor, &events->descriptors)
		close(descriptor->fd);
	perf_events_deinit(&events->layouts);
	events->layouts = (struct perf_events){ 0 };
	events->descriptors.count = events->late_tids.count = 0;
}

static bool shrink_rings(struct pmu_events *events, const struct pmu_request *request)
{
	size_t least = FEWEST_PAGES * (size_t)getpagesize();
	bool aux_can_shrink = !request->is_aux_size_fixed && events->aux_size > least;

	if (aux_can_shrink &&
	    (events->aux_size >= AUX_PER_DATA * events->data_size || events->data_size <= least))
		events->aux_size /= 2;
	else if (events->data_size > least)
		events->data_size /= 2;
	else
		return false;
	return true;
}

static void list_targets(const struct pmu_target *target, pid_list *tids)
{
	if (target->attach_pid)
		list_threads(target->attach_pid, tids);
	else
		VECTOR_PUSH(tids, target->all_processes ? -1 : target->child);
}

static void find_late_threads(struct pmu_events *events, const struct pmu_target *target,
			      const pid_list *early)
{
	CLEANUP(pid_list_deinit) pid_list now = { 0 };
	CLEANUP(map_deinit) struct map known = { 0 };

	list_targets(target, &now);
	VECTOR_FOR_EACH(tid, early)
		map_insert(&known, (uint64_t)*tid);
	VECTOR_FOR_EACH(tid, &now)
		if (!map_find(&known, (uint64_t)*tid))
			VECTOR_PUSH(&events->late_tids, *tid);
}

static struct error *open_what_fits(struct pmu_events *events, const struct pmu_request *request)
{
	for (;;) {
		CLEANUP(pid_list_deinit) pid_list tids = { 0 };
		struct opening opening = { events, request };

		close_all(events);
		list_targets(&request->target, &tids);
		struct error *error = open_all(&opening, &tids);

		if (!error)
			find_late_threads(events, &request->target, &tids);
		if (!opening.lacks_memory || !shrink_rings(events, request))
			return error;
		error_free(error);
	}
}

// Nothing tells which events a thread that began meanwhile has inherited, and a second copy would
// be refused or count twice. So all are opened again.
struct error *pmu_events_init(struct pmu_events *events, const struct pmu_request *request)
{
	CLEANUP(cpu_list_deinit) cpu_list online = { 0 };
	int attempts = 0;

	*events = (struct pmu_events){ .data_size = request->data_size,
				       .aux_size = request->aux_size };
	TRY(cpu_list_online(&online));
	VECTOR_FOR_EACH(number, &online)
		VECTOR_PUSH(&events->cpus, (struct pmu_cpu){ *number, -1 });
	do
		TRY(open_what_fits(events, request));
	while (events->late_tids.count && ++attempts < ATTACH_ATTEMPTS);
	return NULL;
}

void pmu_events_deinit(struct pmu_events *events)
{
	close_all(events);
	VECTOR_DEINIT(&events->cpus);
	VECTOR_DEINIT(&events->descriptors);
	pid_list_deinit(&events->late_tids);
}

static void switch_one(const struct pmu_descriptor *descriptor, bool on)
{
	pmu_system.control(descriptor->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void pmu_events_switch_sideband(const struct pmu_events *events, bool on)
{
	VECTOR_FOR_EACH(descriptor, &events->descriptors)
		if (descriptor->is_sideband)
			switch_one(descriptor, on);
}

void pmu_events_switch(const struct pmu_events *events, bool on)
{
	VECTOR_FOR_EACH(descriptor, &events->descriptors)
		if (!descriptor->is_sideband)
			switch_one(descriptor, on);
}

void pmu_events_revive(const struct pmu_events *events, uint32_t cpu)
{
	VECTOR_FOR_EACH(descriptor, &events->descriptors)
		if (!descriptor->is_sideband && descriptor->cpu == cpu)
			switch_one(descriptor, true);
}
