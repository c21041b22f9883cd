#include "sources/memory/source.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "perf/memory.h"
#include "sources/memory/handover.h"
#include "sources/memory/naming.h"
#include "sources/pmu/system.h"
#include "sources/polling.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"

// Hardware that fills a buffer of its own hands it over late, so the sideband waits this long, and
// is remembered for longer still.
#define BUFFERING_NS (50 * NS_PER_MS)
#define SIDEBAND_MARGIN_NS (5 * NS_PER_S)

enum {
	USUAL_LINE_SIZE = 64,
	BUSY_SHARE = 8, // of one ring, in one round
};

struct memory_source {
	struct open_route route;
	struct route_host host;
	struct live_naming naming;
	struct handover handover;
	char *description;
	uint64_t round_bytes, forgotten_ns;
	bool is_quiet;
};

struct error *memory_source_create(const struct memory_request *request, struct ledger *ledger,
				   struct memory_source **source)
{
	AUTO_DESTROY(memory_source) struct memory_source *made = NEW(struct memory_source);

	made->is_quiet = request->is_quiet;
	TRY(open_route_init(&made->route, request, ledger));
	made->description = xasprintf("%s (%s)", memory_route_name(made->route.driver->route),
				      made->route.plan.description);
	*source = TAKE(made);
	return NULL;
}

void memory_source_destroy(struct memory_source *source)
{
	open_route_deinit(&source->route);
	live_naming_deinit(&source->naming);
	handover_deinit(&source->handover);
	free(source->description);
	free(source);
}

// Each access comes before the allocations that follow it.
static void advance(struct memory_source *source, uint64_t time_ns)
{
	handover_advance(&source->handover, &source->route.capture, time_ns);
	live_naming_advance(&source->naming, time_ns);
}

static void take_aux(struct memory_source *source, uint32_t cpu, const uint8_t *bytes, size_t size,
		     uint64_t flags)
{
	source->round_bytes += size;
	source->route.driver->take_aux(source->route.state, cpu, bytes, size, flags);
}

static void take_bytes(void *source, uint32_t cpu, const uint8_t *bytes, size_t size)
{
	take_aux(source, cpu, bytes, size, 0);
}

// Where it is unsure, the lost records have a gap of their own.
static void take_loss(void *source, uint32_t cpu, enum aux_loss loss)
{
	if (loss != AUX_LOSS_UNSURE)
		take_aux(source, cpu, NULL, 0,
			 loss == AUX_LOSS_FULL ? PERF_AUX_FLAG_TRUNCATED : PERF_AUX_FLAG_PARTIAL);
}

// IBS may be unable to leave out the kernel.
static bool take_sample(struct memory_source *source, const struct perf_record *record)
{
	const struct open_route *route = &source->route;

	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		return route->driver->take_sample &&
		       route->driver->take_sample(route->state, record);
	trace_writer_add_tally(source->naming.writer, "memory.in_kernel", 1);
	return true;
}

// A switch also tells who ran before it, so the session must have it before those accesses.
static bool take_record(void *context, const struct perf_record *record)
{
	struct memory_source *source = context;
	struct pmu_capture *capture = &source->route.capture;
	uint64_t time_ns = ledger_time(capture->ledger, record->time);

	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM ||
	    record->type == PERF_RECORD_EXIT) {
		perf_session_advance(capture->session, time_ns);
		advance(source, time_ns);
	} else if (record->type == PERF_RECORD_AUX && record->aux.flags & PERF_AUX_FLAG_COLLISION) {
		take_aux(source, record->cpu, NULL, 0, PERF_AUX_FLAG_COLLISION);
	}
	return record->type == PERF_RECORD_SAMPLE && take_sample(source, record);
}

static bool name_access(void *source, const struct memory_task *task, uint64_t time_ns,
			struct memory_access *access)
{
	return live_naming_name(&((struct memory_source *)source)->naming, task, time_ns, access);
}

static void add_access(void *context, int32_t tid, uint64_t kernel_ns,
		       const struct memory_access *access)
{
	struct memory_source *source = context;
	struct handed_access handed = { ledger_time(source->route.capture.ledger, kernel_ns), tid,
					*access };

	handed.access.sampler = source->host.sampler;
	handover_add(&source->handover, &handed);
}

static void add_inferred(void *context, const struct memory_task *task, uint64_t time_ns,
			 struct memory_access *access, uint64_t nearby)
{
	struct memory_source *source = context;

	access->sampler = source->host.sampler;
	source->naming.nearby = nearby;
	perf_session_add_access(source->route.capture.session, task, time_ns, access);
	source->naming.nearby = 0;
}

static void add_loss(void *source, uint64_t count, const char *reason)
{
	perf_session_add_gap(((struct memory_source *)source)->route.capture.session,
			     &(struct gap){ count, reason });
}

static uint32_t line_size(void)
{
	AUTO_FREE char *text = read_first_line(
		pmu_system.sys_folder, "devices/system/cpu/cpu0/cache/index0/coherency_line_size");
	unsigned long size = text ? strtoul(text, NULL, 10) : 0;

	return size && size <= UINT16_MAX && !(size & (size - 1)) ? (uint32_t)size
								  : USUAL_LINE_SIZE;
}

static uint32_t add_sampler(const struct open_route *route)
{
	const struct pmu_capture *capture = &route->capture;
	const struct route_plan *plan = &route->plan;
	uint32_t sampler = trace_writer_add_sampler(
		capture->ledger->writer,
		&(struct trace_sampler){ route->driver->route, plan->description, plan->period_ns,
					 plan->least_latency, line_size() });

	for (size_t i = 0; i < plan->events.count; i++)
		perf_session_add_memory_event(capture->session,
					      capture->events.layouts.list.items[i], sampler,
					      route->driver->route);
	return sampler;
}

static bool could_have_functions(const struct pmu_target *target)
{
	struct error *unsupported = patching_check();
	bool could = !unsupported && !target->all_processes;

	error_free(unsupported);
	return could;
}

static void tell_of_route(const struct memory_source *source, struct memory_company company)
{
	struct trace_writer *writer = source->naming.writer;
	size_t missed = open_route_missed_cpus(&source->route);
	AUTO_FREE char *lack = xasprintf(
		"%s is missing on %zu of the %zu CPUs, where nothing is sampled",
		source->route.driver->title, missed, source->route.capture.events.cpus.count);

	if (!source->is_quiet)
		notice("memory is sampled by %s", source->description);
	if (missed) {
		trace_writer_add_remark(writer, lack);
		notice("%s", lack);
	}
	if (!company.has_functions && could_have_functions(&source->route.capture.target))
		trace_writer_add_remark(writer,
					"heap blocks show as [heap] or [anon]; with "
					"--sources functions,mem they are named by the call "
					"that allocated them");
}

struct error *memory_source_begin(struct memory_source *source, struct memory_company company,
				  const char *path)
{
	struct open_route *route = &source->route;
	struct pmu_capture *capture = &route->capture;

	pmu_capture_begin(capture,
			  &(struct capture_options){
				  .aux = { source, take_bytes, take_loss },
				  .accesses = { source, take_record, name_access },
				  .writes_processes = !company.has_processes,
			  },
			  path);
	source->naming.writer = capture->ledger->writer;
	source->naming.map = capture->map;
	source->naming.namer = perf_session_namer(capture->session);
	source->host = (struct route_host){
		capture,      add_sampler(route), &source->naming.own_code, source, add_access,
		add_inferred, add_loss,
	};
	if (route->driver->start)
		TRY(error_context(route->driver->start(route->state, &source->host), "%s",
				  route->driver->title));
	tell_of_route(source, company);
	return NULL;
}

void memory_source_listen(struct memory_source *source, struct function_options *options)
{
	options->allocations = allocation_queue_listener(&source->naming.allocations);
	options->own_code = &source->naming.own_code;
}

static void poll_route(const struct open_route *route)
{
	if (route->driver->poll)
		route->driver->poll(route->state);
}

static void forget_sideband(struct memory_source *source, uint64_t settled_ns)
{
	if (settled_ns < source->forgotten_ns + 2 * SIDEBAND_MARGIN_NS)
		return;
	source->forgotten_ns = settled_ns - SIDEBAND_MARGIN_NS;
	pmu_capture_forget_before(&source->route.capture, source->forgotten_ns);
}

uint64_t memory_source_poll(struct memory_source *source, uint64_t told_ns)
{
	struct pmu_capture *capture = &source->route.capture;
	uint64_t before = capture->record_bytes;
	uint64_t wait_ns = source->route.plan.aux_size ? BUFFERING_NS : 0;

	source->round_bytes = 0;
	poll_route(&source->route);
	uint64_t settled_ns =
		pmu_capture_poll(capture, polling_settled_ns(told_ns - smaller(wait_ns, told_ns)));

	source->round_bytes += capture->record_bytes - before;
	perf_session_advance(capture->session, settled_ns);
	advance(source, settled_ns);
	forget_sideband(source, settled_ns);
	return settled_ns;
}

// Each waking takes time from a program that uses every core.
uint64_t memory_source_patience(const struct memory_source *source)
{
	return polling_patience(source->round_bytes >
				source->route.capture.events.data_size / BUSY_SHARE);
}

void memory_source_switch(struct memory_source *source, bool on)
{
	static const char reason[] = "memory sampling was disabled by weft ctl";
	struct open_route *route = &source->route;

	if (on == route->capture.is_enabled)
		return;
	pmu_capture_switch_events(&route->capture, on);
	if (route->driver->set_enabled)
		route->driver->set_enabled(route->state, on);
	uint64_t now_ns = trace_clock_peek_ns(route->capture.ledger->clock);

	ledger_note_switch(route->capture.ledger, reason, on, now_ns);
	if (!on)
		pmu_processes_add_gaps(route->capture.processes, now_ns, reason);
}

struct pmu_processes *memory_source_processes(const struct memory_source *source)
{
	return source->route.capture.processes;
}

struct memory_status memory_source_status(const struct memory_source *source)
{
	const struct open_route *route = &source->route;

	return (struct memory_status){ route->capture.is_enabled,
				       perf_session_totals(route->capture.session).accesses,
				       source->description };
}

void memory_source_write_lines(struct memory_source *source)
{
	code_catalog_locate(source->route.capture.catalog);
}

void memory_source_stop(struct memory_source *source)
{
	struct open_route *route = &source->route;

	pmu_capture_switch_events(&route->capture, false);
	if (route->driver->stop)
		route->driver->stop(route->state);
	poll_route(route);
}

// Handed accesses go before the last processes are seen to have ended.
void memory_source_finish(struct memory_source *source)
{
	struct pmu_capture *capture = &source->route.capture;

	pmu_capture_switch(capture, false);
	handover_advance(&source->handover, capture, UINT64_MAX);
	pmu_capture_stop(capture);
	pmu_capture_describe_code(capture);
}
